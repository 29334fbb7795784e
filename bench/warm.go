//go:build bench

package main

import (
	"context"
	"errors"
	"regexp"
)

// eventsInRun is enough for a run to include its share of garbage collection.
const eventsInRun = 25

// The proxy does not see answers, so moto's log tells whether a policy was sent again.
var policyUnchanged = regexp.MustCompile(`GET /` + bucket + `/policies-\S+ HTTP\S+ 304`)

func (b *bench) warm(ctx context.Context) error {
	groups := madeUp(2500, 20)
	return withInstallation(ctx, groups[:1], func(in *installation) error {
		var trials []trial
		for _, entries := range [][]group{groups, groups[:20]} {
			key, err := b.publishEntries(ctx, in, entries)
			if err != nil {
				return err
			}
			detect, err := in.warmUp(ctx, b.program("detect"), key, groups[0].ID)
			if err != nil {
				return err
			}
			defer detect.Stop()
			trials = append(trials, in.warmEvents(ctx, detect, groups[0].ID))
		}
		runs, err := interleave(b.runs, trials...)
		if err != nil {
			return err
		}
		large, small := runs[0], runs[1]
		b.work = "A warm event, 2,500 entries; the floor has 20"
		b.ratio(cpuTime, large, small, 1.2)
		b.count("EC2 reads", (large[0].count(to("ec2"))+eventsInRun-1)/eventsInRun, 1, 3)
		b.count("policy downloads", len(trials)*b.runs*eventsInRun-len(policyUnchanged.FindAllString(in.moto.Log(), -1)), 0, 0)
		return nil
	})
}

// warmEvents is a trial of many events on a clean group. Its times are those of one event, and its calls those of all.
func (in *installation) warmEvents(ctx context.Context, detect *function, id string) trial {
	return func() (usage, error) {
		used, err := detect.invoke(ctx, in.events(id, eventsInRun)...)
		used.Wall, used.CPU = used.Wall/eventsInRun, used.CPU/eventsInRun
		return used, errors.Join(err, expect(used.output, "clean", 1))
	}
}

// warmUp gives a function that has loaded its policy and judged a group.
func (in *installation) warmUp(ctx context.Context, program, policyKey, id string, settings ...string) (*function, error) {
	f, err := in.start(ctx, program, policyKey, settings...)
	if err != nil {
		return nil, err
	}
	if _, err := f.invoke(ctx, in.events(id, 1)...); err != nil {
		f.Stop()
		return nil, err
	}
	return f, nil
}
