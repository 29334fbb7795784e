package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/extract"
	"holdfast/internal/policy"
	"holdfast/internal/sarif"
	"holdfast/internal/terraform"
	"holdfast/internal/tfconfig"
)

// planCheck is check --terraform-plan.
type planCheck struct {
	path, folder, source string
	strict, changed      bool

	config   *config
	policies policyLoader
	term     *terminal
	out      *output
	clock    clock.Clock
}

func (c *planCheck) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.path, "terraform-plan", "", "check the Terraform plan in this `file`: the saved output of\nterraform show -json, or - for standard input")
	flags.StringVar(&c.folder, "terraform-dir", "", "with --terraform-plan, the `folder` in which the plan was made,\nto resolve local values and find each finding's line")
	flags.StringVar(&c.source, "source", "", "with --terraform-plan, the `name` of the source that holds the\nplan's state, to warn of changes outside that source's scope")
	flags.BoolVar(&c.strict, "strict", false, "with --terraform-plan, exit with status 2 on a warning too,\nsuch as a change that Holdfast would revert")
	flags.BoolVar(&c.changed, "changed", false, "with --terraform-plan, check only what the plan changes")
	refuseEmpty(flags, "terraform-plan", "terraform-dir", "source")
}

func (c *planCheck) checkFlags(cmd *cobra.Command) error {
	for _, name := range []string{"terraform-dir", "source", "strict", "changed"} {
		if c.path == "" && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs --terraform-plan", name)
		}
	}
	return nil
}

func (c *planCheck) run(ctx context.Context, ids []string) error {
	switch {
	case c.out.format == outputASFF:
		return errors.New("--output asff cannot be used with --terraform-plan, since it describes resources that exist: try --output sarif")
	case len(ids) > 0:
		return errors.New("--terraform-plan checks the whole plan, so it takes no ID")
	case len(c.config.accounts) > 1 || len(c.config.regions) > 1:
		return errors.New("with --terraform-plan, give at most one --account and one --region: they are the defaults for resources whose own the plan does not name")
	}
	inquiry, err := c.newInquiry(ctx)
	if err != nil {
		return err
	}
	plan, err := c.readPlan()
	if err != nil {
		return err
	}
	report := drift.NewReport(inquiry.Policy.Version, plan.Judge(inquiry))
	report.Checked = drift.Checked{Input: drift.FromPlan, File: inputName(c.path), OnlyChanges: c.changed}
	if c.folder == "" && report.Summary.Unknown > 0 {
		c.term.hint("If a result is unknown because a group or prefix list has no ID yet, --terraform-dir FOLDER can often resolve it.")
	}
	if err := c.out.finishCheck(sarif.Check{Report: report, Policy: inquiry.Policy, OfPlan: true}, c.config.policyPlaces(), nil); err != nil {
		return err
	}
	if c.strict && slices.ContainsFunc(report.Resources, func(r drift.Resource) bool { return len(r.Warnings) > 0 }) {
		return exitDrift
	}
	return nil
}

func (c *planCheck) newInquiry(ctx context.Context) (inquiry terraform.Inquiry, err error) {
	// Only entries in YAML are compared with a plan, so no state is read.
	current, err := c.policies.loadWithSources(ctx, func(spec *policy.SourceSpec) *policy.LoadedSource {
		return policy.LoadExtract(spec, &extract.Extract{})
	})
	if err != nil {
		return inquiry, err
	}
	inquiry = terraform.Inquiry{Policy: current, Now: c.clock.Now(), OnlyChanges: c.changed}
	if c.source != "" {
		if inquiry.Source, err = current.SourceNamed(c.source); err != nil {
			return inquiry, err
		}
	}
	switch {
	case len(current.Guardrails) > 0 || inquiry.Source != nil:
	case len(current.Groups) == 0:
		return inquiry, errors.New("the policy has no guardrail, so there is nothing to check the plan against")
	case !c.strict:
		return inquiry, errors.New("the policy has no guardrail, so no plan can fail: give --strict to check it against the entries")
	}
	c.hintAtUncomparedSources(inquiry)
	if len(c.config.accounts) == 1 {
		inquiry.Account = c.config.accounts[0]
	}
	if len(c.config.regions) == 1 {
		inquiry.Region = c.config.regions[0]
	}
	return inquiry, nil
}

// hintAtUncomparedSources says what the warnings leave out. Another team's broken source must not block a pull request.
func (c *planCheck) hintAtUncomparedSources(inquiry terraform.Inquiry) {
	var hints []string
	for _, source := range inquiry.Policy.Loaded {
		if source.Err != nil && !source.Spec.IsFollowed() {
			hints = append(hints, fmt.Sprintf("The plan is not compared with source %s: %s", source.Spec.Name, firstLine(source.Err.Error())))
		}
	}
	c.term.hintSome(hints, "such source")
	if inquiry.Source == nil && slices.ContainsFunc(inquiry.Policy.Sources, (*policy.SourceSpec).IsFollowed) {
		c.term.hint("If Holdfast follows this plan's state, give --source NAME to be warned of changes outside that source's scope.")
	}
}

// planInFolder is a plan with the configuration of --terraform-dir, which is nil without that flag.
type planInFolder struct {
	*terraform.Plan
	configuration *tfconfig.Configuration
}

func (c *planCheck) readPlan() (p planInFolder, err error) {
	p.Plan, err = readTerraformJSON(c.path, terraform.ParsePlan)
	if err != nil || c.folder == "" {
		return p, err
	}
	p.configuration, err = tfconfig.Read(tfconfig.Folder{Path: c.folder, DataDir: c.config.getenv("TF_DATA_DIR")}, p.Text)
	if err != nil {
		return p, err
	}
	var hints []string
	for _, module := range p.configuration.NotInstalled {
		hints = append(hints, module+" is not installed, so its lines and local values are not known: run init in "+c.folder+".")
	}
	c.term.hintSome(hints, "such module")
	return p, nil
}

// Judge follows the configuration's local values, and gives each result its line.
func (p planInFolder) Judge(inquiry terraform.Inquiry) []drift.Resource {
	if p.configuration == nil {
		return p.Plan.Judge(inquiry)
	}
	inquiry.Folder = p.configuration
	resources := p.Plan.Judge(inquiry)
	p.configuration.Locate(resources)
	return resources
}
