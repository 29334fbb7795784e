package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/kinds"
)

const (
	groupIDHelp    = "ID is a security group: sg-… or VPC-ID/NAME."
	resourceIDHelp = "ID is a security group (sg-… or VPC-ID/NAME), an instance (i-…) or an instance profile's name."
	checkIDHelp    = resourceIDHelp + "\nA prefix list (pl-…) stands for the groups that use it."
)

// selection is what a command is asked about, before its account and region are known.
type selection struct {
	kind kinds.Definition
	// key is empty for every resource of the kind.
	key string
}

// in is the selection's target in one account and region.
func (s selection) in(account, region string) drift.Target {
	target := s.kind.In(account, region)
	target.Key = s.key
	return target
}

// parseID refuses a record's ID and the name of an input file, which would otherwise pass for a resource's name.
func parseID(id string) (selection, error) {
	if recordID.MatchString(id) {
		return selection{}, fmt.Errorf("%s is a record's ID, not a resource's: `holdfast history %[1]s` shows its resource", id)
	}
	kind, key, err := kinds.ParseID(id)
	if (err != nil || kind.IDs.ByName()) && isInputFile(id) {
		err = fmt.Errorf("%s is a file, not a resource's ID: "+
			"use --policies for a policy, or --snapshot for saved groups", id)
	}
	return selection{kind, key}, err
}

// isInputFile goes by the ending too, since a profile may well share its name with a folder.
func isInputFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil && slices.Contains([]string{".json", ".yaml", ".yml", ".zip"}, filepath.Ext(path))
}

// checkNamesOneResource refuses an ID that stands for many resources, such as a prefix list's.
func checkNamesOneResource(id string) error {
	if wanted, err := parseID(id); err == nil && wanted.kind.IDs.IsShared(wanted.key) {
		return fmt.Errorf("%s is %s, not %s", id, wanted.kind.IDs.Shared.WithArticle, wanted.kind.WithArticle)
	}
	return nil
}

// recordID matches the ID of a journal record, which is what no resource is called.
var recordID = regexp.MustCompile(`^\d{8}T\d{6}\.\d{3}Z-`)
