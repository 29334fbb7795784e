package cli

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/parallel"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/sarif"
)

const checkHelp = `Compare resources with the policy, or with Terraform states, and report each difference and
how it would be repaired. It changes nothing. With no ID, it checks every resource in the
accounts and regions in scope.

With --terraform-plan, check a Terraform plan against the policy's guardrails instead.

--output takes text, json, html, markdown, sarif (for code scanning) or asff (for Security Hub).

Exit status: 0 for no drift, 2 for drift, 1 for an error or a resource that could not be
checked.

` + checkIDHelp

const checkExamples = `  # A region against a policy
  holdfast check --policies policies/guardrails.yaml --region us-east-1

  # Against Terraform states, with no policy needed
  holdfast check --terraform 's3://acme-tfstate/*.tfstate'

  # Saved groups, with no access to AWS needed
  holdfast check --snapshot groups.json --output html > report.html`

type checkCommand struct {
	snapshot  string
	terraform terraformFlags
	plan      planCheck

	config    *config
	conn      *connection
	policies  policyLoader
	resources *resourceOpener
	term      *terminal
	out       *output
	clock     clock.Clock
}

func (c *checkCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "check [ID...]",
		Short:       "Report drift and the repairs it needs, without changing anything",
		Long:        checkHelp,
		Example:     checkExamples,
		SuggestFor:  []string{"plan", "diff", "scan", "audit"},
		Annotations: map[string]string{extraFormats: outputHTML + " " + outputMarkdown + " " + outputSARIF + " " + outputASFF},
		RunE:        c.run,
	}
	snapshotFlag(cmd, &c.snapshot)
	c.terraform.register(cmd)
	c.plan.register(cmd)
	excludeEachOther(cmd, "snapshot", "terraform-plan")
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, ids []string) error {
	switch err := cmp.Or(c.terraform.check(), checkOneReadsStandardInput(c.snapshot, c.terraform.places), c.plan.checkFlags(cmd)); {
	case err != nil:
		return err
	case c.plan.path == "":
		return c.checkResources(cmd.Context(), ids)
	case c.terraform.given():
		return errors.New("give --terraform or --terraform-plan, not both")
	}
	return c.plan.run(cmd.Context(), ids)
}

func (c *checkCommand) checkResources(ctx context.Context, ids []string) error {
	policies := c.policies.withTerraform(c.terraform)
	current, reader, err := c.resources.openWithPolicy(ctx, policies, c.snapshot)
	if err != nil {
		return err
	}
	if !reader.isSnapshot {
		// The SDK's decoding makes much garbage. Collecting it sooner costs little beside the wait for AWS.
		defer debug.SetGCPercent(debug.SetGCPercent(60))
	}
	// Against states alone no event says who made a change, so the only plan is the one that fix would show.
	request := engine.Request{Policy: current, Cause: byCommand, ReadLists: c.out.format == outputHTML, Attended: c.terraform.given()}
	if request.Attended {
		reader.spareUnimported()
	}
	resources, err := reader.checkIDs(ctx, request, ids)
	if resources == nil && err != nil {
		return err
	}
	if len(ids) > 0 {
		c.hintAtUnmanaged(resources)
	}
	check := sarif.Check{Report: drift.NewReport(current.Version, resources), Policy: current}
	check.Report.Checked = c.describeInput(ids)
	if c.out.format == outputHTML && !reader.isSnapshot {
		check.Report.Checked.AccountNames = c.accountNames(ctx, reader.scope, resources)
	}
	trouble := errors.Join(err, policies.reportSourceProblems(current, resources, ids))
	if c.out.format == outputASFF {
		return finishWith(func(report drift.Report) error { return c.writeASFF(report, reader.scope.Regions[0]) }, check.Report, trouble)
	}
	return c.out.finishCheck(check, c.config.policyPlaces(), trouble)
}

// hintAtUnmanaged keeps "No drift" from misleading someone who named a resource that nothing describes.
func (c *checkCommand) hintAtUnmanaged(resources []drift.Resource) {
	var hints []string
	for _, resource := range resources {
		if resource.Status == drift.Unmanaged && len(resource.Ignored) == 0 { // an ignored entry has a hint of its own
			hints = append(hints, resource.Label()+" is unmanaged: "+c.whyUnmanaged(resource.ID)+".")
		}
	}
	c.term.hintSome(hints, "unmanaged resource")
}

func (c *checkCommand) whyUnmanaged(id string) string {
	switch {
	case !c.terraform.given():
		return "no entry of the policy matches it"
	case policy.IsInstanceID(id) && !c.terraform.instances:
		return "add --instances to compare it with its aws_instance"
	}
	return "none of the states that were read holds it"
}

// describeInput says what a check of live AWS or of a snapshot has read.
func (c *checkCommand) describeInput(ids []string) drift.Checked {
	checked := drift.Checked{Input: drift.FromAWS, IDs: sortedSet(ids)}
	if c.snapshot != "" {
		checked.Input, checked.File = drift.FromSnapshot, inputName(c.snapshot)
	}
	for _, place := range c.terraform.places {
		checked.States = append(checked.States, inputName(place))
	}
	return checked
}

// aliasTime is the longest that a report waits for its accounts' aliases.
const aliasTime = 10 * time.Second

// accountNames gives each account's name in Organizations, or else its alias. A report of one account has no table
// of accounts, and needs none.
func (c *checkCommand) accountNames(ctx context.Context, scope *cloud.Scope, resources []drift.Resource) map[string]string {
	accounts := make([]string, len(resources))
	for i := range resources {
		accounts[i] = resources[i].Account
	}
	slices.Sort(accounts)
	if accounts = slices.Compact(accounts); len(accounts) < 2 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, aliasTime)
	defer cancel()
	names := scope.Names()
	unnamed := slices.DeleteFunc(accounts, func(account string) bool { return names[account] != "" })
	aliases := make([]string, len(unnamed))
	_ = parallel.Each(parallelWork, len(unnamed), func(i int) error {
		aliases[i] = c.conn.aws.AccountAlias(ctx, unnamed[i])
		return nil
	})
	for i, account := range unnamed {
		names[account] = aliases[i]
	}
	return names
}

// writeASFF writes a list, as `aws securityhub batch-import-findings --findings` takes it. The format has no place
// for a resource that could not be checked, so those go to standard error.
func (c *checkCommand) writeASFF(report drift.Report, firstRegion string) error {
	if firstRegion == phrase.UnknownRegion {
		return errors.New("--output asff needs each finding's region, which a snapshot does not record: give --region")
	}
	for _, resource := range report.Resources {
		switch {
		case resource.Account == "" && len(resource.Findings) > 0:
			return errors.New("--output asff needs each finding's account, which this snapshot does not record: give --account")
		case resource.Status == drift.Unknown:
			c.term.hint("%s could not be checked: %s", resource.Target(), resource.Error)
		}
	}
	findings, err := c.config.settings.Installation(firstRegion).Report(report, c.clock.Now())
	if err != nil {
		return err
	}
	return writeJSON(c.out.stdout, findings)
}
