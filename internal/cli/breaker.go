package cli

import (
	"context"
	"errors"
	"slices"

	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
)

func heldByBreaker(report drift.Report) (targets []drift.Target) {
	for _, resource := range report.Resources {
		if slices.ContainsFunc(resource.Actions, func(action drift.Action) bool { return action.Hold == drift.HeldByBreaker }) {
			targets = append(targets, resource.Target())
		}
	}
	return targets
}

// saveBreakerTrips stores what a plan only worked out, so that `status` lists each trip and `resume` can lift it.
// In an installation, detect does that.
func (s *writeSession) saveBreakerTrips(ctx context.Context, request engine.Request, targets []drift.Target) (trouble error) {
	if cloud.IsS3(s.policies.config.settings.State) {
		return nil
	}
	for _, request.Target = range targets {
		result := s.Observe(ctx, request)
		s.sendAlerts(ctx, result.Notices)
		s.term.hint("To lift the breaker of %s, run `holdfast resume %[1]s`.", request.Key)
		trouble = errors.Join(trouble, result.Err)
	}
	return trouble
}
