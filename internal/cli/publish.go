package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/spf13/cobra"

	"holdfast/internal/awserr"
	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/policy"
	"holdfast/internal/policysource"
)

func (a *app) publishCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "publish s3://BUCKET/KEY.zip",
		Short:   "Validate the policy, show what would change, and activate all its files in one write",
		Example: `  holdfast publish "$HOLDFAST_POLICIES" --policies ./policies`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.publish(cmd.Context(), args[0], yes) },
	}
	yesFlag(cmd, &yes)
	return cmd
}

type publication struct {
	Published     bool   `json:"published"`
	Address       string `json:"address"`
	PolicyVersion string `json:"policy_version"`
	Replaces      string `json:"replaces,omitempty"`
}

func (a *app) publish(ctx context.Context, address string, yes bool) error {
	if a.flags.policies == "" && cloud.IsS3(a.settings.Policies) { // the variable names what is published already
		a.settings.Policies = defaultPolicies
	}
	source, err := a.policySource(ctx, a.policyAddress())
	if err != nil {
		return err
	}
	next, loadErr := policy.Load(source)
	packed, packErr := source.Zip()
	if err := cmp.Or(loadErr, packErr); err != nil {
		return err
	}
	object, err := a.policyObject(ctx, address)
	if err != nil {
		return err
	}
	old, etag, err := object.Source(ctx)
	if _, broken := errors.AsType[policy.Problems](err); err != nil && !broken && !errors.Is(err, policysource.ErrMissing) {
		return err
	}
	result := publication{Address: address, PolicyVersion: next.Version}
	if active, err := policy.Load(old); err == nil {
		result.Replaces = active.Version
	}
	if result.Replaces == next.Version {
		return a.finishPublish(result, "%s holds version %s already.")
	}
	a.showChangedFiles(old, source)
	a.showImpact(ctx, next)
	confirmed, err := a.confirm(ctx, yes, fmt.Sprintf("Publish version %s to %s?", next.Version, address))
	if err != nil || !confirmed {
		return cmp.Or[error](err, exitError)
	}
	if err := a.upload(ctx, object, packed, etag); err != nil {
		return err
	}
	result.Published = true
	return a.finishPublish(result, "Published to %s: version %s.")
}

func (a *app) finishPublish(result publication, sentence string) error {
	if a.flags.output == outputJSON {
		return writeJSON(a.Stdout, result)
	}
	a.say(sentence, result.Address, result.PolicyVersion)
	return nil
}

func (a *app) showChangedFiles(old, next policy.Source) {
	show := a.say
	if a.flags.output != outputText {
		show = a.hint
	}
	find := func(in policy.Source, name string) int {
		return slices.IndexFunc(in.Files, func(file policy.File) bool { return file.Name == name })
	}
	for _, file := range next.Files {
		if i := find(old, file.Name); i < 0 {
			show("+ %s", file.Name)
		} else if !bytes.Equal(old.Files[i].Data, file.Data) {
			show("~ %s", file.Name)
		}
	}
	for _, file := range old.Files {
		if find(next, file.Name) < 0 {
			show("- %s", file.Name)
		}
	}
	show("")
}

// showImpact checks live resources against the new policy. A publisher may have no right to read them,
// and a broken policy must be replaceable regardless, so a failure only warns.
func (a *app) showImpact(ctx context.Context, next *policy.Policy) {
	for _, warning := range next.Warnings() {
		a.hint("%s: warning: %s", warning.Position, warning.Message)
	}
	s, err := a.openSite(ctx, next, readsState)
	var resources []drift.Resource
	if err == nil {
		resources, err = a.survey(ctx, s, engine.Request{Policy: next, Cause: byCommand, Attended: true}, nil)
	}
	if err == nil {
		report := drift.NewReport(next.Version, resources)
		err = errors.Join(a.showPlan(report), a.warnOfBudget(ctx, s, repairable(report), next, "the functions will stop there, and page"))
	}
	if err != nil {
		a.hint("What the new policy would do to live resources is not known: %v", err)
	}
}

// upload replaces only the object that was compared, so that two publishers cannot overwrite each other unseen.
func (a *app) upload(ctx context.Context, object *policysource.Object, packed []byte, etag string) error {
	in := &s3.PutObjectInput{Bucket: &object.Bucket, Key: &object.Key, Body: bytes.NewReader(packed), ContentType: new("application/zip"), IfNoneMatch: new("*")}
	if etag != "" {
		in.IfMatch, in.IfNoneMatch = &etag, nil
	}
	_, err := a.aws.S3().PutObject(ctx, in)
	if awserr.Is(err, "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey") {
		return fmt.Errorf("%s changed while this ran, and was left as it is: publish again to see what would change now", object)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", object, awserr.Plain(err))
	}
	return nil
}
