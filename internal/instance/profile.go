package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"holdfast/internal/awserr"
	"holdfast/internal/clock"
	"holdfast/internal/drift"
)

// prepareProfile never swaps in two calls, so no failure leaves the instance without a profile.
func (a application) prepareProfile(ctx context.Context, action *drift.Action) (write, error) {
	current, err := a.settledAssociation(ctx)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(profileItem(profileName(current.IamInstanceProfile)).String(), action.Before.String()) {
		return nil, fmt.Errorf("%w: it now has a different profile", drift.ErrStale)
	}
	live, err := a.readAgain(ctx)
	if err != nil {
		return nil, err
	}
	if reason := refusedInState(action.Type, live.State); reason != "" {
		return nil, fmt.Errorf("%w: %s", drift.ErrStale, reason)
	}
	return func(ctx context.Context) (err error) {
		switch action.Type {
		case drift.AssociateProfile:
			_, err = a.Writer.AssociateIamInstanceProfile(ctx, &ec2.AssociateIamInstanceProfileInput{
				InstanceId: &live.ID, IamInstanceProfile: &types.IamInstanceProfileSpecification{Name: &action.After.Profile},
			}, once)
		case drift.ReplaceProfile:
			_, err = a.Writer.ReplaceIamInstanceProfileAssociation(ctx, &ec2.ReplaceIamInstanceProfileAssociationInput{
				AssociationId:      current.AssociationId,
				IamInstanceProfile: &types.IamInstanceProfileSpecification{Name: &action.After.Profile},
			}, once)
		default:
			in := &ec2.DisassociateIamInstanceProfileInput{AssociationId: current.AssociationId}
			_, err = a.Writer.DisassociateIamInstanceProfile(ctx, in, once)
		}
		return err
	}, nil
}

// settledAssociation gives the instance's association, which is zero if it has no profile. It waits for some seconds
// while a change is under way, as the very change that is being repaired may be. EC2 refuses another until then.
func (a application) settledAssociation(ctx context.Context) (types.IamInstanceProfileAssociation, error) {
	for range clock.Tries(ctx, a.Clock, time.Second, 4*time.Second) {
		out, err := a.Writer.DescribeIamInstanceProfileAssociations(ctx, &ec2.DescribeIamInstanceProfileAssociationsInput{
			Filters: Query{"instance-id": {a.resource.ID}}.filters(),
		})
		if err != nil {
			return types.IamInstanceProfileAssociation{}, fmt.Errorf("reading its profile's association: %w", awserr.Plain(err))
		}
		associations := slices.DeleteFunc(out.IamInstanceProfileAssociations, func(one types.IamInstanceProfileAssociation) bool {
			return one.State == types.IamInstanceProfileAssociationStateDisassociated
		})
		switch {
		case len(associations) == 0:
			return types.IamInstanceProfileAssociation{}, nil
		case len(associations) == 1 && associations[0].State == types.IamInstanceProfileAssociationStateAssociated:
			return associations[0], nil
		}
	}
	return types.IamInstanceProfileAssociation{}, errors.New("EC2 has not finished an earlier change of its profile")
}
