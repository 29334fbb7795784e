package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/cloud"
	"holdfast/internal/extract"
	"holdfast/internal/follow"
	"holdfast/internal/parallel"
	"holdfast/internal/policy"
	"holdfast/internal/terraform"
	"holdfast/internal/textfile"
)

// tfstateReader finds and reads Terraform states: in files, in folders, in S3 or on standard input.
type tfstateReader struct {
	conn *connection
	term *terminal
}

// stateFile is one Terraform state that a file, a folder or a pattern led to.
type stateFile struct {
	// address is how the user would find it. portableName says nothing of this machine, and so can be published.
	address, portableName string
	// read gives an error that names the state.
	read  func(terraform.Reading) (terraform.State, error)
	state terraform.State
}

// read gives the states that can be used, in the order of the places, and an error for each that cannot and
// each place that holds none. The source says which role to assume for patterns, and whether to read instances.
func (r *tfstateReader) read(ctx context.Context, places []string, source *policy.SourceSpec) (states []stateFile, faults []error) {
	var files []stateFile
	listed := map[string]bool{}
	for _, place := range places {
		found, err := r.findStates(ctx, place, source.Role)
		if err != nil {
			faults = append(faults, withoutCredentialChain(err))
		}
		for _, file := range found {
			if !listed[file.address] {
				files, listed[file.address] = append(files, file), true
			}
		}
	}
	errs := make([]error, len(files))
	step := r.term.progress("Reading states", len(files))
	_ = parallel.Each(parallelWork, len(files), func(i int) error {
		defer step()
		files[i].state, errs[i] = files[i].read(terraform.Reading{Instances: source.Instances})
		return nil
	})
	for i, file := range files {
		if errs[i] != nil {
			faults = append(faults, errs[i])
		} else {
			states = append(states, file)
		}
	}
	return states, faults
}

func (r *tfstateReader) findStates(ctx context.Context, place, role string) ([]stateFile, error) {
	if cloud.IsS3(place) {
		return r.findStatesInS3(ctx, place, role)
	}
	if info, err := os.Stat(place); place != standardInput && err == nil && info.IsDir() {
		return findStatesInFolder(place)
	}
	return []stateFile{localState(place, filepath.Base(place))}, nil
}

func (r *tfstateReader) findStatesInS3(ctx context.Context, pattern, role string) (files []stateFile, err error) {
	connected, err := r.conn.connect(ctx)
	if err != nil {
		return nil, err
	}
	api := connected.S3As(role)
	matches, err := follow.Find(ctx, api, pattern)
	for _, found := range matches {
		files = append(files, stateFile{address: found.Address, portableName: found.Address, read: func(reading terraform.Reading) (terraform.State, error) {
			state, err := follow.Read(ctx, api, found, reading)
			if err != nil {
				err = fmt.Errorf("%s: %w", found.Address, err)
			}
			return state, err
		}})
	}
	return files, err
}

// findStatesInFolder leaves out .terraform, whose terraform.tfstate only says where the real state is kept.
// Terraform's backups end in .backup.
func findStatesInFolder(folder string) (files []stateFile, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", folder, err)
		case entry.IsDir() && entry.Name() == ".terraform":
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, ".tfstate"):
			files = append(files, localState(filepath.Join(folder, name), name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no *.tfstate file: for a remote state, give its s3:// address, or - and pipe in `terraform state pull`", folder)
	}
	return files, err
}

// localState goes by shortName where its path leads out of the working folder.
func localState(path, shortName string) stateFile {
	file := stateFile{address: filepath.Clean(path), portableName: shortName}
	file.read = func(reading terraform.Reading) (terraform.State, error) {
		return readTerraformJSON(path, reading.ParseState)
	}
	if path == standardInput {
		file.address, file.portableName = standardInputName, standardInputName
	} else if filepath.IsLocal(path) {
		file.portableName = filepath.ToSlash(file.address)
	}
	return file
}

// readTerraformJSON reads a state or a plan. Given configuration instead, it says so, and not that the JSON is broken.
func readTerraformJSON[T any](path string, parse func(io.Reader) (T, error)) (T, error) {
	parsed, err := textfile.Read(path, parse)
	if form, ok := errors.AsType[*terraform.FormError](err); ok && configurationFile.MatchString(path) {
		err = fmt.Errorf("%s is Terraform configuration, not a state or a plan; %s", path, form.Advice)
	}
	return parsed, err
}

var configurationFile = regexp.MustCompile(`\.(tf|tofu|tfvars)(\.json)?$`)

func sortStates(states []extract.State) {
	slices.SortFunc(states, func(a, b extract.State) int { return strings.Compare(a.Address, b.Address) })
}
