package engine

import (
	"context"
	"slices"
	"sync"

	"holdfast/internal/decide"
	"holdfast/internal/drift"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

type (
	resourceDocument = state.Document[*stored.Resource]
	accountDocument  = state.Document[*stored.Account]
)

// documents reads each record at most once in a run. For a whole region, one listing says which
// resources have a record at all.
type documents struct {
	state  *state.State
	target drift.Target

	loads   sync.Map // by drift.Target, a function that loads its document once
	listing sync.Once
	keys    []string
	keysErr error
}

func loadOnce[R stored.Record](ctx context.Context, d *documents, scope drift.Target) (state.Document[R], error) {
	if d.state == nil {
		return state.Blank[R](scope), nil
	}
	load, _ := d.loads.LoadOrStore(scope, sync.OnceValues(func() (state.Document[R], error) {
		return state.Load[R](ctx, d.state, scope)
	}))
	return load.(func() (state.Document[R], error))()
}

func (d *documents) listed(ctx context.Context) ([]string, error) {
	d.listing.Do(func() { d.keys, d.keysErr = d.state.Keys(ctx, d.target) })
	return d.keys, d.keysErr
}

// resource gives a blank document beside any error.
func (d *documents) resource(ctx context.Context, target drift.Target) (resourceDocument, error) {
	if d.state != nil && d.target.Key == "" {
		keys, err := d.listed(ctx)
		if _, found := slices.BinarySearch(keys, state.Key(target)); !found {
			return state.Blank[*stored.Resource](target), err
		}
	}
	return loadOnce[*stored.Resource](ctx, d, target)
}

// limits reads the records whose pauses and budget reach down to the target, and its region's if asked to.
func (d *documents) limits(ctx context.Context, target drift.Target, withRegion bool) (decide.Limits, accountDocument) {
	global, err := loadOnce[*stored.Global](ctx, d, drift.Target{})
	if err != nil {
		return decide.Limits{Err: err}, accountDocument{}
	}
	account, err := loadOnce[*stored.Account](ctx, d, target.AccountScope())
	limits := decide.Limits{Global: *global.Record, Account: *account.Record, Err: err}
	if withRegion && err == nil {
		region, err := loadOnce[*stored.Region](ctx, d, target.RegionScope())
		limits.Region, limits.Err = *region.Record, err
	}
	return limits, account
}

// limitsOn reads them only for a resource that has something to withhold.
func (r *run) limitsOn(ctx context.Context, resource drift.Resource) decide.Limits {
	if len(resource.Actions) == 0 {
		return decide.Limits{}
	}
	limits, _ := r.documents.limits(ctx, resource.Target(), decide.NeedsLastAudit(resource, r.Cause))
	r.fail(limits.Err)
	return limits
}

// freshLimits is for a run that writes, which must see a pause that began a moment ago.
func (r *run) freshLimits(ctx context.Context, withRegion bool) (decide.Limits, accountDocument) {
	return (&documents{state: r.State}).limits(ctx, r.Target, withRegion)
}
