// Package policysource fetches a policy's files from disk or from S3.
package policysource

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"holdfast/internal/policy"
)

// ErrNoLocalPolicy means that nothing exists at the path.
var ErrNoLocalPolicy = errors.New("there is no policy")

// Local reads a file, a folder or a zip.
func Local(path string) (policy.Source, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return policy.Source{}, fmt.Errorf("%w at %s", ErrNoLocalPolicy, path)
	}
	if err != nil {
		return policy.Source{}, err
	}
	if info.IsDir() {
		return policy.ReadFolder(path, os.DirFS(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return policy.Source{}, err
	}
	defer file.Close()
	return policy.ReadObject(filepath.Base(path), info.Size(), file)
}

// SourceFolder is where a source of the local root at rootPath is, unless it is packed.
func SourceFolder(rootPath string, spec *policy.SourceSpec) string {
	return filepath.Join(rootPath, "..", sourcesFolder, spec.Name)
}

// LocalSource reads a published source of the local root at rootPath, from sources/NAME.zip or the folder
// sources/NAME beside it. A fault is in the result's Err.
func LocalSource(rootPath string, root *policy.Policy, spec *policy.SourceSpec) *policy.LoadedSource {
	folder := SourceFolder(rootPath, spec)
	packed := folder + ".zip"
	found := slices.DeleteFunc([]string{packed, folder}, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	switch len(found) {
	case 0:
		return policy.BrokenSource(spec, fmt.Errorf(
			"there is no %s and no folder %s: put its files there, or give --policies the published root's s3:// address", packed, folder))
	case 2:
		return policy.BrokenSource(spec, fmt.Errorf("there is both %s and %s: remove one", packed, folder))
	}
	files, err := Local(found[0])
	if err != nil {
		return policy.BrokenSource(spec, err)
	}
	return LoadSource(root, spec, files)
}
