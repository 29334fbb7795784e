package cloud

import (
	"context"

	"holdfast/internal/drift"
	"holdfast/internal/kinds"
)

// UnknownKind stands in for a kind that has no clients. Every read fails, and nothing is written.
type UnknownKind struct{}

// Inspect gives one resource whose status is unknown.
func (UnknownKind) Inspect(_ context.Context, inquiry drift.Inquiry) []drift.Resource {
	return []drift.Resource{drift.Unreadable(inquiry.Target, kinds.UnknownError{Name: inquiry.Kind})}
}

// Arrange leaves the plan as it is.
func (UnknownKind) Arrange(plan drift.Plan, _ bool) drift.Plan { return plan }

// Apply attempts no action.
func (UnknownKind) Apply(context.Context, drift.Resource, drift.Gate) {}

// Judge fails, so that an undo does not go ahead.
func (UnknownKind) Judge(_ context.Context, inquiry drift.Inquiry, _ []*drift.Item) (drift.Judgements, error) {
	return nil, kinds.UnknownError{Name: inquiry.Kind}
}

// Attached fails.
func (UnknownKind) Attached(_ context.Context, target drift.Target) (*drift.Attached, error) {
	return nil, kinds.UnknownError{Name: target.Kind}
}
