package sandbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// Profile is an instance profile. Role is empty where it holds none.
type Profile struct{ Name, Path, Role string }

// Account is the IAM of one account, whose names ignore case. Set its fields while no call is running.
type Account struct {
	ID    string
	Roles []string
	// OnChange sees each change to a profile, under the world's lock. Either profile may be nil.
	OnChange func(caller Caller, before, after *Profile)

	world    *World
	profiles versions[Profile]
}

// NewAccount has no profiles and no roles.
func (w *World) NewAccount(id string) *Account { return &Account{ID: id, world: w} }

// Seed adds a profile that has always been there.
func (a *Account) Seed(profile Profile) {
	profile.Path = cmp.Or(profile.Path, "/")
	a.world.locked(func() { a.profiles.seed(strings.ToLower(profile.Name), &profile) })
}

// Profile gives the true state of a profile, or nil.
func (a *Account) Profile(name string) (profile *Profile) {
	a.world.locked(func() { profile = a.profiles.at(strings.ToLower(name), 0) })
	return profile
}

// role gives a role's name as it was made, which is how IAM answers, or nothing.
func (a *Account) role(name string) string {
	if i := slices.IndexFunc(a.Roles, func(role string) bool { return strings.EqualFold(role, name) }); i >= 0 {
		return a.Roles[i]
	}
	return ""
}

// IAM is a caller's client. It implements instanceprofile's interfaces.
type IAM struct {
	account *Account
	caller  Caller
}

// As gives the client of a caller.
func (a *Account) As(caller Caller) IAM { return IAM{a, caller} }

func (p *Profile) describe() types.InstanceProfile {
	out := types.InstanceProfile{InstanceProfileName: &p.Name, Path: &p.Path}
	if p.Role != "" {
		out.Roles = []types.Role{{RoleName: &p.Role}}
	}
	return out
}

// GetInstanceProfile reads one profile.
func (c IAM) GetInstanceProfile(ctx context.Context, in *iam.GetInstanceProfileInput, _ ...func(*iam.Options)) (*iam.GetInstanceProfileOutput, error) {
	key := strings.ToLower(*in.InstanceProfileName)
	return serve(ctx, c.account.world, c.caller.Direct, Call{"iam", "GetInstanceProfile", key, false}, func(lag int) (*iam.GetInstanceProfileOutput, error) {
		profile := c.account.profiles.at(key, lag)
		if profile == nil {
			return nil, Error("NoSuchEntity")
		}
		return &iam.GetInstanceProfileOutput{InstanceProfile: new(profile.describe())}, nil
	})
}

// ListInstanceProfiles gives short pages, as IAM may.
func (c IAM) ListInstanceProfiles(ctx context.Context, in *iam.ListInstanceProfilesInput, _ ...func(*iam.Options)) (*iam.ListInstanceProfilesOutput, error) {
	return serve(ctx, c.account.world, c.caller.Direct, Call{"iam", "ListInstanceProfiles", "", false}, func(lag int) (*iam.ListInstanceProfilesOutput, error) {
		profiles, marker := page(c.account.profiles.all(lag), in.Marker, 100)
		out := &iam.ListInstanceProfilesOutput{Marker: marker, IsTruncated: marker != nil}
		for _, profile := range profiles {
			out.InstanceProfiles = append(out.InstanceProfiles, profile.describe())
		}
		return out, nil
	})
}

// GetRole says whether a role exists.
func (c IAM) GetRole(ctx context.Context, in *iam.GetRoleInput, _ ...func(*iam.Options)) (*iam.GetRoleOutput, error) {
	return serve(ctx, c.account.world, c.caller.Direct, Call{"iam", "GetRole", *in.RoleName, false}, func(int) (*iam.GetRoleOutput, error) {
		role := c.account.role(*in.RoleName)
		if role == "" {
			return nil, Error("NoSuchEntity")
		}
		return &iam.GetRoleOutput{Role: &types.Role{RoleName: &role}}, nil
	})
}

// changeProfile is one write. The work gets nil for a profile that does not exist, and returns nil to delete it.
func changeProfile[T any](ctx context.Context, c IAM, name, profile string, out *T, work func(*Profile) (*Profile, error)) (*T, error) {
	a, call := c.account, Call{"iam", name, strings.ToLower(profile), true}
	return serve(ctx, a.world, c.caller.Direct, call, func(int) (*T, error) {
		before := a.profiles.at(call.Resource, 0)
		after, err := work(before)
		if err != nil {
			return nil, err
		}
		a.profiles.put(call.Resource, after)
		request := trailNames{Profile: profile}
		if before != nil && after != nil {
			request.Role = cmp.Or(after.Role, before.Role)
		}
		a.world.record(c.caller, a.ID, "us-east-1", call, request, trailNames{})
		if a.OnChange != nil {
			a.OnChange(c.caller, before, after)
		}
		return out, nil
	})
}

// AddRoleToInstanceProfile refuses a second role.
func (c IAM) AddRoleToInstanceProfile(ctx context.Context, in *iam.AddRoleToInstanceProfileInput, _ ...func(*iam.Options)) (*iam.AddRoleToInstanceProfileOutput, error) {
	return changeProfile(ctx, c, "AddRoleToInstanceProfile", *in.InstanceProfileName, &iam.AddRoleToInstanceProfileOutput{}, func(p *Profile) (*Profile, error) {
		role := c.account.role(*in.RoleName)
		switch {
		case p == nil || role == "":
			return nil, Error("NoSuchEntity")
		case p.Role != "":
			return nil, Error("LimitExceeded")
		}
		return &Profile{p.Name, p.Path, role}, nil
	})
}

// RemoveRoleFromInstanceProfile refuses a role that is not there.
func (c IAM) RemoveRoleFromInstanceProfile(ctx context.Context, in *iam.RemoveRoleFromInstanceProfileInput, _ ...func(*iam.Options)) (*iam.RemoveRoleFromInstanceProfileOutput, error) {
	return changeProfile(ctx, c, "RemoveRoleFromInstanceProfile", *in.InstanceProfileName, &iam.RemoveRoleFromInstanceProfileOutput{}, func(p *Profile) (*Profile, error) {
		if p == nil || !strings.EqualFold(p.Role, *in.RoleName) {
			return nil, Error("NoSuchEntity")
		}
		return &Profile{p.Name, p.Path, ""}, nil
	})
}

// CreateInstanceProfile makes an empty profile.
func (c IAM) CreateInstanceProfile(ctx context.Context, in *iam.CreateInstanceProfileInput, _ ...func(*iam.Options)) (*iam.CreateInstanceProfileOutput, error) {
	return changeProfile(ctx, c, "CreateInstanceProfile", *in.InstanceProfileName, &iam.CreateInstanceProfileOutput{}, func(p *Profile) (*Profile, error) {
		if p != nil {
			return nil, Error("EntityAlreadyExists")
		}
		return &Profile{Name: *in.InstanceProfileName, Path: cmp.Or(aws.ToString(in.Path), "/")}, nil
	})
}

// SetRole is a person's edit that leaves a profile with the role, or with none.
func (c IAM) SetRole(profile, role string) error {
	name := "AddRoleToInstanceProfile"
	if role == "" {
		name = "RemoveRoleFromInstanceProfile"
	}
	_, err := changeProfile(context.Background(), c, name, profile, &struct{}{}, func(p *Profile) (*Profile, error) {
		if p == nil {
			return nil, Error("NoSuchEntity")
		}
		return &Profile{p.Name, p.Path, role}, nil
	})
	return err
}

// Delete is a person's deletion of a profile.
func (c IAM) Delete(profile string) error {
	_, err := changeProfile(context.Background(), c, "DeleteInstanceProfile", profile, &struct{}{}, func(*Profile) (*Profile, error) { return nil, nil })
	return err
}
