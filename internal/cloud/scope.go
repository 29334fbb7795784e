package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"holdfast/internal/awserr"
	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/kinds"
)

// OrganizationsAPI is every Organizations call that Holdfast makes.
type OrganizationsAPI interface {
	organizations.ListAccountsAPIClient
}

// ErrOutOfScope marks a target that the installation does not cover.
var ErrOutOfScope = errors.New("out of scope")

// Scope is the accounts and regions that are covered.
type Scope struct {
	// Listed is the accounts, unless Organization gives them.
	Listed             []string
	Organization       OrganizationsAPI
	Allowed, Forbidden []string
	Regions            []string
	Clock              clock.Clock

	mutex   sync.Mutex
	members []string
	fetched time.Time
}

// Scope is what the settings cover: by default the home account and the configured region.
func (c *Cloud) Scope() *Scope {
	s := c.Settings
	scope := &Scope{Listed: s.Accounts, Allowed: s.Allowed, Forbidden: s.Forbidden, Regions: c.Regions(), Clock: clock.Real{}}
	if s.WholeOrganization() {
		scope.Organization = organizations.NewFromConfig(c.Config)
	} else if len(s.Accounts) == 0 {
		scope.Listed = []string{cmp.Or(s.HomeAccount, c.Account)}
	}
	return scope
}

// Breadth says whether the settings cover more than one place.
func (s Settings) Breadth() drift.Breadth {
	return drift.Breadth{ManyAccounts: s.WholeOrganization() || len(distinct(s.Accounts)) > 1, ManyRegions: len(distinct(s.Regions)) > 1}
}

// distinct gives a sorted copy without repeats.
func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// Permits says why the lists of allowed and forbidden accounts rule an account out.
func (s *Scope) Permits(account string) error {
	switch {
	case slices.Contains(s.Forbidden, account):
		return fmt.Errorf("account %s is %w: it is forbidden", account, ErrOutOfScope)
	case len(s.Allowed) > 0 && !slices.Contains(s.Allowed, account):
		return fmt.Errorf("account %s is %w: it is not among the allowed accounts", account, ErrOutOfScope)
	}
	return nil
}

// Accounts lists the covered accounts in order. None is an error, since an audit of nothing would look clean.
func (s *Scope) Accounts(ctx context.Context) ([]string, error) {
	all, err := s.candidates(ctx, time.Minute)
	if err != nil {
		return nil, err
	}
	covered := slices.DeleteFunc(distinct(all), func(account string) bool { return s.Permits(account) != nil })
	if len(covered) == 0 && len(all) > 0 {
		return nil, s.Permits(all[0])
	}
	if len(covered) == 0 {
		return nil, errors.New("the organisation lists no active account")
	}
	return covered, nil
}

// Admit gives an error that matches ErrOutOfScope for a target that is not covered.
func (s *Scope) Admit(ctx context.Context, target drift.Target) error {
	if err := s.Permits(target.Account); err != nil {
		return err
	}
	if !kinds.IsGlobal(target.Kind) && !slices.Contains(s.Regions, target.Region) {
		return fmt.Errorf("region %s is %w", target.Region, ErrOutOfScope)
	}
	// A known member is trusted for a while. One that is not known may have only just joined.
	for _, maxAge := range []time.Duration{time.Hour, time.Minute} {
		if accounts, err := s.candidates(ctx, maxAge); err != nil || slices.Contains(accounts, target.Account) {
			return err
		}
	}
	return fmt.Errorf("account %s is %w", target.Account, ErrOutOfScope)
}

// Audits gives one target for each account and region.
func (s *Scope) Audits(ctx context.Context) ([]drift.Target, error) {
	accounts, err := s.Accounts(ctx)
	var targets []drift.Target
	for _, account := range accounts {
		for _, region := range s.Regions {
			targets = append(targets, kinds.Audit(account, region))
		}
	}
	return targets, err
}

// Leads reports whether the audit of this region also does what is owed once for each account.
func (s *Scope) Leads(target drift.Target) bool { return target.Region == s.Regions[0] }

func (s *Scope) candidates(ctx context.Context, maxAge time.Duration) ([]string, error) {
	if s.Organization == nil {
		return s.Listed, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.Clock.Now().Sub(s.fetched) < maxAge {
		return s.members, nil
	}
	var members []string
	for pages := organizations.NewListAccountsPaginator(s.Organization, &organizations.ListAccountsInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the organisation's accounts: %w", awserr.Plain(err))
		}
		for _, account := range page.Accounts {
			if cmp.Or(string(account.State), string(account.Status)) == string(types.AccountStateActive) {
				members = append(members, aws.ToString(account.Id))
			}
		}
	}
	s.members, s.fetched = members, s.Clock.Now()
	return members, nil
}
