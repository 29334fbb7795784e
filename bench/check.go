//go:build bench

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"holdfast/e2e/rig"
)

func (b *bench) check(ctx context.Context) error {
	groups := madeUp(200, 10)
	return withAccount(ctx, groups, func(a *account) error {
		folder, err := b.importPolicy(ctx, groups)
		if err != nil {
			return err
		}
		env := rig.Env(a.proxy.URL, "HOLDFAST_POLICIES="+folder, "HOLDFAST_STATE="+b.path("state"))
		report, err := b.command(ctx, env, 0, b.program("holdfast"), "check", "--output", "json")()
		if err = errors.Join(err, expect(report.output, "clean", len(groups))); err != nil {
			return err
		}
		runs, err := interleave(3*b.runs, a.counted(b.command(ctx, env, 0, b.program("holdfast"), "check")), a.counted(b.command(ctx, env, 0, b.program("check"))))
		if err != nil {
			return err
		}
		ours, floor := runs[0], runs[1]
		b.work = "`check`, 200 groups x 10 rules"
		b.ratio(cpuTime, ours, floor, 1.5)
		b.most(memory, ours, floor, 40)
		b.beside(awsCalls, ours, floor)
		plan, err := b.tofuPlan(ctx, a, groups)
		if err != nil {
			return err
		}
		b.work = "`tofu plan` of the same groups, run once"
		for _, m := range []measure{cpuTime, memory, awsCalls} {
			b.beside(m, []usage{plan}, floor)
		}
		return errors.Join(sameReads(ours[0], floor[0]), b.checkState(ctx, a, len(groups)))
	})
}

// checkState checks the groups against the state that tofuPlan has left.
func (b *bench) checkState(ctx context.Context, a *account, groups int) error {
	env := rig.Env(a.proxy.URL, "HOME="+b.dir)
	check := []string{b.program("holdfast"), "check", "--terraform", b.path("terraform.tfstate")}
	report, err := b.command(ctx, env, 0, append(check, "--output", "json")...)()
	if err = errors.Join(err, expect(report.output, "clean", groups)); err != nil {
		return err
	}
	runs, err := interleave(3*b.runs, a.counted(b.command(ctx, env, 0, check...)), a.counted(b.command(ctx, env, 0, b.program("check"))))
	if err != nil {
		return err
	}
	ours, floor := runs[0], runs[1]
	b.work = "`check --terraform` on that plan's state"
	b.ratio(cpuTime, ours, floor, 2)
	b.beside(memory, ours, floor)
	b.beside(awsCalls, ours, floor)
	return sameReads(ours[0], floor[0])
}

// tofuPlan imports the groups, and measures a plan that finds no change.
func (b *bench) tofuPlan(ctx context.Context, a *account, groups []group) (usage, error) {
	program, programErr := rig.Tool("bin/tofu")
	config, configErr := rig.Tool("tofu.rc")
	if err := errors.Join(programErr, configErr, os.WriteFile(b.path("main.tf"), configuration(groups), 0o644)); err != nil {
		return usage{}, err
	}
	env := rig.Env(a.proxy.URL, "TF_CLI_CONFIG_FILE="+config, "TF_INPUT=0", "HOME="+b.dir)
	tofu := func(args ...string) trial {
		return a.counted(b.command(ctx, env, 0, append([]string{program, "-chdir=" + b.dir}, args...)...))
	}
	runs, err := interleave(1, tofu("init"), tofu("apply", "-auto-approve"), tofu("plan", "-detailed-exitcode"))
	if err != nil {
		return usage{}, err
	}
	return runs[2][0], nil
}

const groupBlocks = `
import {
  to = aws_security_group.%[1]s
  id = %[2]q
}
resource "aws_security_group" %[1]q {
  name        = %[1]q
  description = %[1]q
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
`

const ruleBlock = `  ingress {
    protocol    = "tcp"
    from_port   = %[1]d
    to_port     = %[1]d
    cidr_blocks = [%[2]q]
    description = %[3]q
  }
`

func configuration(groups []group) []byte {
	text := []byte("provider \"aws\" {\n  skip_metadata_api_check = true\n}\n")
	for _, g := range groups {
		text = fmt.Appendf(text, groupBlocks, g.Name, g.ID)
		for _, r := range g.Rules {
			text = fmt.Appendf(text, ruleBlock, r.Port, r.CIDR, r.Description)
		}
		text = append(text, "}\n"...)
	}
	return text
}
