package alert

import (
	"cmp"

	"holdfast/internal/drift"
	"holdfast/internal/kinds"
	"holdfast/internal/phrase"
)

var consoles = map[string]string{
	"aws":        "console.aws.amazon.com",
	"aws-cn":     "console.amazonaws.cn",
	"aws-us-gov": "console.amazonaws-us-gov.com",
}

// consoleLink is empty where the target is wider than a region, or the partition has no public console.
func (p Publisher) consoleLink(t drift.Target) string {
	host, known := consoles[cmp.Or(p.Partition, "aws")]
	kind, err := kinds.Of(t.Kind)
	if !known || err != nil {
		return ""
	}
	return phrase.With("https://"+host, kind.ConsolePath(t))
}
