package drift

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// Status is the verdict on a resource.
type Status string

// The statuses.
const (
	Clean     Status = "clean"
	Drifted   Status = "drifted"
	Repaired  Status = "repaired"
	Unknown   Status = "unknown"
	Unmanaged Status = "unmanaged"
)

// Resource is the result for one resource. One without an ID stands for a region that could not be read.
type Resource struct {
	Kind    Kind   `json:"kind"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Account string `json:"account"`
	Region  string `json:"region"`
	VPC     string `json:"vpc_id,omitempty"`
	// Owner is the value of the tag that settings.owner_tag names.
	Owner  string `json:"owner,omitempty"`
	Status Status `json:"status"`
	// Source is that of its entry. It is given where the status is unknown, since there may be no finding to name it.
	Source string `json:"source,omitempty"`
	// Error says why the status is unknown. Findings that do not depend on the doubt are still given.
	Error      string       `json:"error,omitempty"`
	Actor      *Actor       `json:"actor,omitempty"`
	Findings   []Finding    `json:"findings"`
	Actions    Plan         `json:"actions"`
	Suppressed []Suppressed `json:"suppressed,omitempty"`
	Warnings   []Warning    `json:"warnings,omitempty"`
	Attached   *Attached    `json:"attached,omitempty"`
	// Location is that of a planned resource's block, where the configuration was read.
	Location *Location `json:"location,omitempty"`
	// Record is the journal record of the repair, which `undo` takes.
	Record string `json:"record,omitempty"`

	// Managed means that an entry governs the resource.
	Managed bool `json:"-"`
	// Entry is the one that governs it. It is nil where none does, or several do.
	Entry policy.Entry `json:"-"`
	// KeyIfMissing is the ID under which the resource would be reported missing, or empty if it would not be.
	KeyIfMissing string `json:"-"`
	// KeepsEdits means that a state governs it or may come to, so that who edits it must be remembered.
	KeepsEdits bool `json:"-"`
	// Isolation is about the event behind the look, and not about earlier ones.
	Isolation Isolation `json:"-"`
	// SourceIsBroken means that its only doubt is a source that cannot be used, which pages once by itself.
	SourceIsBroken bool `json:"-"`
	// Ignored says why sources that name it do not govern it.
	Ignored []string `json:"-"`
	// Unjudged means that a revoking guardrail could not judge one of its rules.
	Unjudged bool `json:"-"`
	// Lacks names the wanted rules that are missing or cannot be told, as needs and risks do.
	Lacks []string `json:"-"`
	// Shown is the live rules that the policy objects to, excused or not. Called is what the inquiry's call did to such
	// rules, whether or not they are still there.
	Shown  []RuleFact `json:"-"`
	Called []RuleFact `json:"-"`
	// Unread means that the resource itself could not be read, so nothing is known of it.
	Unread bool     `json:"-"`
	Live   Contents `json:"-"`
}

// Suppressed is a rule that would be a finding but for an exemption or a lease.
type Suppressed struct {
	Rule       ruleset.Permission `json:"rule"`
	Guardrails []string           `json:"guardrails,omitempty"`
	// By is "exemption" or "lease".
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"`
}

// Attached counts the network interfaces that use a group.
type Attached struct {
	Interfaces int `json:"interfaces"`
	Public     int `json:"public"`
}

// At is a resource with nothing known of it but where it is.
func At(target Target) Resource {
	return Resource{Kind: target.Kind, ID: target.Key, Account: target.Account, Region: target.Region}
}

// Unreadable is the result for a target whose read failed.
func Unreadable(target Target, err error) Resource {
	r := At(target)
	r.Status, r.Error, r.Unread = Unknown, err.Error(), true
	return r
}

// NotFound is the result for a key that names no resource and that no entry asks for.
func NotFound(target Target) Resource {
	r := At(target)
	r.Status, r.Error = Unknown, "no such "+target.Kind.Noun()+" was found"
	return r
}

// IsNotFound reports whether the result came from NotFound.
func (r *Resource) IsNotFound() bool { return !r.Unread && !r.Live.Exists && !r.Managed }

// IsSettled reports whether the resource has neither a finding nor a doubt.
func (r *Resource) IsSettled() bool { return len(r.Findings) == 0 && r.Status != Unknown }

// HasTerraformEntry reports whether the resource's entry was made from a Terraform state.
func (r *Resource) HasTerraformEntry() bool {
	return r.Entry != nil && r.Entry.From().Terraform != nil
}

// Target is where the resource is.
func (r *Resource) Target() Target {
	return Target{Account: r.Account, Region: r.Region, Kind: r.Kind, Key: r.ID}
}

// Label is the name by which people know the resource.
func (r *Resource) Label() string { return cmp.Or(r.Name, r.ID, "all "+r.Kind.Noun()+"s") }

// Conclude sets the status from the findings and from what is in doubt.
func (r *Resource) Conclude(doubt error) {
	switch {
	case doubt != nil:
		r.Status, r.Error = Unknown, doubt.Error()
	case len(r.Findings) > 0:
		r.Status = Drifted
	case r.Managed:
		r.Status = Clean
	default:
		r.Status = Unmanaged
	}
}

// Severity is that of the worst finding, or empty if there is none.
func (r *Resource) Severity() policy.Severity {
	var worst policy.Severity
	for _, finding := range r.Findings {
		if finding.Severity.Rank() > worst.Rank() {
			worst = finding.Severity
		}
	}
	return worst
}

// ReportVersion is the version of the report's JSON.
const ReportVersion = 1

// Report is the result of a run, and the body of a JSON alert.
type Report struct {
	Version       int        `json:"version"`
	PolicyVersion string     `json:"policy_version"`
	Resources     []Resource `json:"resources"`
	Summary       Summary    `json:"summary"`
	Checked       Checked    `json:"-"`
}

// Summary counts resources by status.
type Summary struct {
	Clean     int `json:"clean"`
	Drifted   int `json:"drifted"`
	Repaired  int `json:"repaired"`
	Unknown   int `json:"unknown"`
	Unmanaged int `json:"unmanaged"`
}

// Summarize counts the resources.
func Summarize(resources []Resource) (s Summary) {
	counts := map[Status]*int{Clean: &s.Clean, Drifted: &s.Drifted, Repaired: &s.Repaired, Unknown: &s.Unknown, Unmanaged: &s.Unmanaged}
	for i := range resources {
		*cmp.Or(counts[resources[i].Status], &s.Unknown)++
	}
	return s
}

// NewReport puts the resources in a stable order and counts them.
func NewReport(policyVersion string, resources []Resource) Report {
	report := Report{Version: ReportVersion, PolicyVersion: policyVersion, Resources: append([]Resource{}, resources...)}
	slices.SortFunc(report.Resources, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Region, b.Region),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	report.Summary = Summarize(resources)
	for i := range report.Resources {
		r := &report.Resources[i]
		// Readers of the JSON get lists, never null.
		if r.Findings == nil {
			r.Findings = []Finding{}
		}
		if r.Actions == nil {
			r.Actions = Plan{}
		}
	}
	return report
}

// Isolation says whether a call isolated an instance and, if so, what a later read shows.
type Isolation int

// The values of an Isolation.
const (
	NoIsolation Isolation = iota
	IsolationStands
	IsolationIsGone
)
