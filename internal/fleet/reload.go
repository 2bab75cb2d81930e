package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feddns.io/feddns/internal/config"
	"feddns.io/feddns/internal/tasks"
)

// pollInterval is how often the config file is read. Polling one small file sees every way of
// replacing it, symbolic links and bind mounts included.
const pollInterval = 100 * time.Millisecond

// stillPolls is how often a version must be seen again, so that one caught half written unregisters nobody.
const stillPolls = 2

// FollowConfig reloads the config file's cluster list until ctx ends. report gets the outcome
// of each new version.
func (r *Roster) FollowConfig(ctx context.Context, report func(error)) {
	if r.settings.File == "" {
		return
	}
	var previous, handled []byte
	var lastError string
	still := 0
	for tasks.Sleep(ctx, pollInterval) {
		content, err := r.settings.ReadFile()
		if err == nil && len(bytes.TrimSpace(content)) == 0 && r.hasEntries() {
			err = errors.New(r.settings.File + " is empty: to remove every cluster, write clusters: []")
		}
		if still++; !bytes.Equal(content, previous) {
			previous, still = content, 0
		}
		due := still > 0 && still%stillPolls == 0
		// A version that failed is tried again, since its context may have been added since.
		if !due || err == nil && lastError == "" && bytes.Equal(content, handled) {
			continue
		}
		if err == nil {
			err = r.reload(content)
		}
		switch {
		case err == nil:
			if handled != nil || lastError != "" {
				r.log.Info("reloaded the clusters; other settings need a restart", "file", r.settings.File)
			}
			handled, lastError = content, ""
			report(nil)
		case err.Error() != lastError:
			lastError = err.Error()
			r.log.Error("the config file is broken, so the clusters stay as they were", "error", err)
			report(err)
		}
	}
}

func (r *Roster) reload(content []byte) error {
	entries, err := r.settings.ParseClusters(content)
	if err != nil {
		return err
	}
	return r.setEntries(entries)
}

func (r *Roster) hasEntries() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries) > 0
}

// setEntries replaces the config file's list, unless something in it cannot work.
func (r *Roster) setEntries(entries []config.Cluster) error {
	members, check := r.Members(), r.kubeconfig.checker()
	for _, entry := range entries {
		if entry.Context == "" {
			continue
		}
		if slices.ContainsFunc(r.settings.Contexts, func(c config.Cluster) bool {
			return c.Name == entry.Name && c.Context != entry.Context
		}) || slices.ContainsFunc(members, func(m Member) bool { return m.Name == entry.Name && m.Local }) {
			return config.Usagef("%s: cluster %s already comes from a flag: drop its context here, or rename it",
				r.settings.File, entry.Name)
		}
		if err := check(entry.Context); err != nil {
			return fmt.Errorf("%s: cluster %s: %w", r.settings.File, entry.Name, err)
		}
	}
	if err := r.checkRenames(entries, members); err != nil {
		return err
	}
	r.update(func() { r.entries = entries })
	return nil
}

// checkRenames keeps a misspelt name from lifting a cluster's drain or its namespace limit.
func (r *Roster) checkRenames(entries []config.Cluster, members []Member) error {
	r.mu.Lock()
	before := r.entries
	r.mu.Unlock()
	lists := func(list []config.Cluster, name string) bool {
		return slices.ContainsFunc(list, func(c config.Cluster) bool { return c.Name == name })
	}
	stray := slices.IndexFunc(entries, func(c config.Cluster) bool {
		return c.Context == "" && !hasMember(members, c.Name) && !lists(before, c.Name)
	})
	dropped := slices.IndexFunc(before, func(c config.Cluster) bool {
		return c.Context == "" && hasMember(members, c.Name) && !lists(entries, c.Name)
	})
	if stray < 0 || dropped < 0 {
		return nil
	}
	return config.Usagef("%s: %s is no known cluster, and the entry of %s is gone: fix the name, or make these two edits one at a time",
		r.settings.File, entries[stray].Name, before[dropped].Name)
}
