package state

import (
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

const (
	recordsPrefix  = "records/"
	globalKey      = recordsPrefix + "global.json"
	accountsPrefix = recordsPrefix + "accounts/"
	regionsPrefix  = recordsPrefix + "regions/"
	sourcesPrefix  = recordsPrefix + "sources/"
)

// Key is where a scope's record is stored.
func Key(scope drift.Target) string {
	switch {
	case scope.Source != "":
		return sourcesPrefix + segment(scope.Source) + ".json"
	case scope.Account == "":
		return globalKey
	case scope.Region == "":
		return accountsPrefix + segment(scope.Account) + ".json"
	case scope.Key == "":
		return regionsPrefix + place(scope) + ".json"
	}
	return resourcesPrefix(scope) + segment(scope.Key) + ".json"
}

// recordAt gives an empty record of the type that is stored at a key.
func recordAt(key string) stored.Record {
	switch {
	case key == globalKey:
		return &stored.Global{}
	case strings.HasPrefix(key, accountsPrefix):
		return &stored.Account{}
	case strings.HasPrefix(key, sourcesPrefix):
		return &stored.Source{}
	case strings.HasPrefix(key, regionsPrefix):
		return &stored.Region{}
	}
	return &stored.Resource{}
}

func place(scope drift.Target) string {
	return segment(scope.Account) + "/" + segment(scope.Region) + "/" + segment(string(scope.Kind))
}

func resourcesPrefix(scope drift.Target) string {
	return recordsPrefix + "resources/" + place(scope) + "/"
}
