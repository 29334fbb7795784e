package terraform

import "testing"

func TestCompactingKeepsStrings(t *testing.T) {
	const spaced, want = "\r\n\t" + `{"a b" : [ 1, "c \" d" ] } , "e \\" , " f"`, `{"a b":[1,"c \" d"]},"e \\"," f"`
	if got := (list[ignored]{undecoded(spaced)}).compacted().elements; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
