package cli

import (
	"cmp"
	"context"
	"io"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/render"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

// showUndo leaves out the verdict on each resource: an undo makes drift on purpose.
func (a *app) showUndo(w io.Writer, resources []drift.Resource) error {
	resources = drift.NewReport("", resources).Resources
	for i := range resources {
		resources[i].Status = ""
	}
	return render.Changes(w, resources, a.style(w))
}

// tellHolds says what now keeps the repairs from being made again.
func (a *app) tellHolds(ctx context.Context, s site, resources []drift.Resource) {
	held, until := map[drift.Target]bool{}, " until it changes"
	for _, resource := range resources {
		document, _ := state.Load[*stored.Resource](ctx, s.State, resource.Target()) // only for a hint
		if document.Record.Undone != nil {
			held[resource.Target()], until = true, cmp.Or(phrase.Until(document.Record.Undone.Until), until)
		}
		for _, lease := range document.Record.Leases {
			if len(resources) == 1 && a.Clock.Now().Before(lease.Until) {
				a.hint("Leased%s: %s.", phrase.Until(lease.Until), phrase.Rules(lease.Rules))
			}
		}
	}
	if len(held) == 1 && len(resources) == 1 {
		a.hint("Its entry is not enforced%s, or `holdfast resume %s`.", until, resources[0].ID)
	} else if len(held) > 0 {
		a.hint("The entries of %s are not enforced until they change, or `holdfast resume ID`.", phrase.Count(len(held), "resource"))
	}
}
