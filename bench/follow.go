//go:build bench

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// followMemoryMB is what the follow function must fit in.
const followMemoryMB = 512

// passes runs a new follow function this many times, and gives what each pass took.
func (b *bench) passes(ctx context.Context, in *installation, policyKey string, count int) ([]usage, error) {
	schedule, err := os.ReadFile("events/33-scheduled.json")
	if err != nil {
		return nil, err
	}
	f, err := in.start(ctx, b.program("follow"), policyKey, fmt.Sprintf("GOMEMLIMIT=%dMiB", followMemoryMB*9/10))
	if err != nil {
		return nil, err
	}
	defer f.Stop()
	runs, err := interleave(count, func() (usage, error) { return f.invoke(ctx, schedule) })
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// states compares a policy that follows many states with a plain one of the same rules.
func (b *bench) states(ctx context.Context) error {
	const stateCount = 200
	groups := madeUp(2500, 20)
	return withInstallation(ctx, groups[:2], func(in *installation) error {
		resources := make([][]object, stateCount)
		for i, g := range groups {
			resources[i%stateCount] = append(resources[i%stateCount], g.inState())
		}
		var states [][]byte
		for _, list := range resources {
			states = append(states, stateOf(list))
		}
		followed, followedErr := b.publishStates(ctx, in, "estate", states...)
		plain, plainErr := b.publishEntries(ctx, in, groups)
		if err := errors.Join(followedErr, plainErr); err != nil {
			return err
		}
		if err := b.idlePasses(ctx, in, followed, stateCount); err != nil {
			return err
		}
		id := groups[0].ID
		runs, err := interleave(b.runs, b.firstVerdict(ctx, in, followed, id), b.firstVerdict(ctx, in, plain, id))
		if err != nil {
			return err
		}
		b.work = "detect, start to first verdict, with those states; the floor is a plain policy of the same rules"
		b.ratio(wallTime, runs[0], runs[1], 1.5)
		b.ratio(cpuTime, runs[0], runs[1], 1.5)
		b.beside(memory, runs[0], runs[1])
		return b.warmBeside(ctx, in, followed, plain, id, groups[1].ID)
	})
}

// idlePasses counts the states that follow reads when none has changed, in the same process and in a new one.
func (b *bench) idlePasses(ctx context.Context, in *installation, policyKey string, stateCount int) error {
	first, err := b.passes(ctx, in, policyKey, 2)
	if err != nil {
		return err
	}
	restarted, err := b.passes(ctx, in, policyKey, 1)
	if err != nil {
		return err
	}
	b.work = "follow, 200 states with 2,500 groups x 20 rules"
	b.count("states read at first", first[0].count(readsState), stateCount, stateCount)
	b.count("states read with no change", first[1].count(readsState)+restarted[0].count(readsState), 0, 0)
	b.work = "A pass with no change; the floor is the first pass"
	b.beside(cpuTime, first[1:], first[:1])
	b.beside(awsCalls, first[1:], first[:1])
	return nil
}

// warmBeside counts the calls for the first event on a group, and for a run of events on another.
func (b *bench) warmBeside(ctx context.Context, in *installation, followed, plain, id, otherID string) error {
	var trials []trial
	var first []usage
	for _, key := range []string{followed, plain} {
		// Each has records of its own, so that neither pays for what the other wrote.
		detect, err := in.warmUp(ctx, b.program("detect"), key, id, "HOLDFAST_STATE=s3://"+bucket+"/state-"+key+"/")
		if err != nil {
			return err
		}
		defer detect.Stop()
		used, err := detect.invoke(ctx, in.events(otherID, 1)...)
		if err = errors.Join(err, expect(used.output, "clean", 1)); err != nil {
			return err
		}
		first, trials = append(first, used), append(trials, in.warmEvents(ctx, detect, id))
	}
	runs, err := interleave(b.runs, trials...)
	if err != nil {
		return err
	}
	s3Calls := func(events float64) measure {
		return measure{"S3 calls", "%.1f", func(u usage) float64 { return float64(u.count(to("s3"))) / events }}
	}
	b.work = "A warm event, the first on its group, with the same two"
	b.most(s3Calls(1), first[:1], first[1:], s3Calls(1).median(first[1:])+1)
	b.work = "A warm event, one of many on its group"
	b.most(s3Calls(eventsInRun), runs[0], runs[1], s3Calls(eventsInRun).median(runs[1])+1)
	b.beside(cpuTime, runs[0], runs[1])
	return nil
}

// largeState measures follow's first pass over one large state, with few groups and with many. Resources that
// Holdfast ignores fill the rest: a state of this size with nothing but groups is past the limit on rules.
func (b *bench) largeState(ctx context.Context) error {
	const size = 50 << 20
	groups := madeUp(4000, 20)
	return withInstallation(ctx, groups[:1], func(in *installation) error {
		for _, count := range []int{10, len(groups)} {
			key, err := b.publishStates(ctx, in, fmt.Sprint("groups-", count), stateOfSize(size, groups[:count]))
			if err != nil {
				return err
			}
			used, err := b.passes(ctx, in, key, 1)
			if err != nil {
				return err
			}
			// The group is clean only if follow did extract it.
			if _, err := b.firstVerdict(ctx, in, key, groups[0].ID)(); err != nil {
				return fmt.Errorf("with %d groups: %w", count, err)
			}
			b.work = fmt.Sprintf("follow, a 50 MB state with %d groups x 20 rules", count)
			fits := memory.median(used) <= followMemoryMB
			b.add(memory.name, memory.text(used), "", "", fmt.Sprintf("%d MB", followMemoryMB), b.verdict(fits))
			b.add(cpuTime.name, cpuTime.text(used), "", "", "", "")
		}
		return nil
	})
}
