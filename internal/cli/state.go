package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"holdfast/internal/clock"
	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/state"
	"holdfast/internal/state/statedir"
)

const needsStateHelp = `It needs the installation's state or, without one, the folder that "holdfast fix" uses:
give --state, or set HOLDFAST_STATE.`

const parallelJournalCalls = 16

// stateUse is what a command does with state, which decides whether a local default will do.
type stateUse uint8

const (
	readsState stateUse = iota
	writesState
	// sharesState is for commands that are pointless unless the functions see the same state.
	sharesState
)

// stateOpener opens Holdfast's own state: the pauses, leases, locks and journal, in S3 or in a folder.
type stateOpener struct {
	config *config
	conn   *connection
	term   *terminal
	clock  clock.Clock

	// usesDefault is set by open, where neither the flag nor the variable names a state.
	usesDefault bool
}

// looksRemote matches a mistyped address, which as a folder would take a pause and stop nothing.
var looksRemote = regexp.MustCompile(`(?i)^\s*(s3:|arn:|\w\w+://)`)

func (o *stateOpener) open(ctx context.Context, use stateUse) (*state.State, error) {
	switch {
	case !cloud.IsS3(o.config.settings.State) && looksRemote.MatchString(o.config.settings.State):
		return nil, fmt.Errorf("the state %q is neither a folder nor an address such as s3://bucket/prefix/", o.config.settings.State)
	case o.config.settings.State != "":
	case use == sharesState:
		return nil, errors.New("give --state or set HOLDFAST_STATE to the installation's state, where the Lambda functions keep their pauses, leases and audits; " +
			"without an installation, give the folder that `holdfast fix` uses")
	case use == writesState && cloud.IsS3(o.config.settings.Policies):
		return nil, errors.New("the policy is in S3, so give --state or set HOLDFAST_STATE: without the installation's state, its pauses and locks would be ignored")
	default:
		o.usesDefault = true
		if o.config.settings.State = o.defaultState(); o.config.settings.State == "" {
			return nil, errNoStateFolder
		}
	}
	if !cloud.IsS3(o.config.settings.State) {
		return o.openStateFolder(use)
	}
	if use == writesState {
		o.term.hint("State and journal: %s", o.config.settings.State)
	}
	connected, err := o.conn.connect(ctx)
	if err != nil {
		return nil, err
	}
	store, err := cloud.Store(connected.S3(), o.config.settings.State)
	return &state.State{Store: store, Clock: o.clock, Parallel: parallelJournalCalls}, err
}

// openStateFolder makes the path absolute, so that every message shows an address without its s3:// to be a folder.
func (o *stateOpener) openStateFolder(use stateUse) (_ *state.State, err error) {
	if o.config.settings.State, err = filepath.Abs(o.config.settings.State); err != nil {
		return nil, err
	}
	info, err := os.Stat(o.config.settings.State)
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the state %s is a file, and must be a folder or an s3:// prefix", o.config.settings.State)
	}
	if use == writesState {
		o.term.hint("State and journal: %s", o.config.settings.State)
	}
	// A mistyped folder would pass for one with no pause, lease or undo in it.
	if errors.Is(err, fs.ErrNotExist) && !o.usesDefault {
		o.term.hint("The folder %s does not exist: nothing has been saved there.", o.config.settings.State)
	}
	if use != readsState && cloud.IsS3(o.config.settings.Policies) {
		o.term.hint("The policy is in S3, but the state is a local folder, which the Lambda functions do not read.")
	}
	return &state.State{Store: statedir.Dir(o.config.settings.State), Clock: o.clock}, nil
}

var errNoStateFolder = errors.New("there is no home folder to keep state in: give --state")

func (o *stateOpener) defaultState() string {
	base := o.config.getenv("XDG_STATE_HOME")
	if home := o.config.getenv("HOME"); base == "" && home != "" {
		base = filepath.Join(home, ".local", "state")
	} else if base == "" && runtime.GOOS == "windows" {
		base, _ = os.UserConfigDir()
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, "holdfast")
}

// place is where the state is, once it has been opened.
func (o *stateOpener) place() string { return o.config.settings.State }

func (o *stateOpener) findRecord(ctx context.Context, store *state.State, id string) (drift.Record, error) {
	record, err := store.Find(ctx, id)
	switch {
	case errors.Is(err, state.ErrNoRecord) && o.usesDefault:
		err = fmt.Errorf("%w (the state is the default, %s); give --state if the record is in another", err, o.place())
	case err != nil:
		err = fmt.Errorf("%w (the state is %s)", err, o.place())
	}
	return record, err
}

// expectedAudits gives the accounts and regions in scope, where that can be told.
func (o *stateOpener) expectedAudits(ctx context.Context) (expected []drift.Target) {
	if !cloud.IsS3(o.place()) { // no function audits into a local folder
		return nil
	}
	_, err := o.conn.identify(ctx)
	if err == nil {
		expected, err = o.conn.aws.Scope().Audits(ctx)
	}
	if err != nil {
		o.term.hint("Accounts that were never audited are not listed: %v", err)
	}
	return expected
}
