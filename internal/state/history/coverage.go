package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"feddns.io/feddns/internal/state/atomicfile"
)

const (
	coverageFile = "coverage.json"
	claimsFile   = "claims.json"
	// mostGaps bounds what a crash loop leaves. Beyond it, the oldest are joined.
	mostGaps = 1000
)

// Cause is why there is a gap.
type Cause string

// The causes of a gap.
const (
	Stopped Cause = "stopped"
	// Crashed: feddns ended without writing its last changes.
	Crashed Cause = "crashed"
	// Disk: it was full, failing or too slow.
	Disk    Cause = "disk"
	Damaged Cause = "damaged"
)

// Gap is a time in which changes were not recorded.
type Gap struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Cause Cause     `json:"cause"`
	// Service is empty for a gap in every service's history.
	Service string `json:"-"`
}

// coverage says for which times the history is whole.
type coverage struct {
	Began time.Time `json:"began"`
	// Alive is the time up to which every change is on disk.
	Alive   time.Time `json:"alive"`
	Stopped bool      `json:"stopped,omitempty"`
	Gaps    []Gap     `json:"gaps,omitempty"`
	// Evicted is when something last had to go for its size.
	Evicted time.Time `json:"evicted,omitzero"`
	// GapsLost is when this file was found damaged.
	GapsLost time.Time `json:"gapsLost,omitzero"`
}

// open reads the folder once, and records the time since the last run as a gap.
func (s *Store) open() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil || s.opened {
		return err
	}
	c, cause := load[coverage](s, coverageFile), Crashed
	if err := s.list(c.Alive); err != nil {
		return err
	}
	s.opened, s.commit.written = true, map[string]bool{}
	s.claims.byService = load[map[string]map[string]time.Time](s, claimsFile)
	s.places.known = load[[]placesFrom](s, placesFile)
	if c.Stopped {
		cause = Stopped
	}
	if c.Began.IsZero() {
		c = coverage{Began: s.started}
		for _, h := range s.series {
			c.Began, c.GapsLost = slices.MinFunc([]time.Time{c.Began, h.segments[0].first}, time.Time.Compare), s.started
		}
	} else if c.Alive.Before(s.started) {
		c.Gaps = append(c.Gaps, Gap{From: c.Alive, Until: s.started, Cause: cause})
	}
	if extra := len(c.Gaps) - mostGaps; extra > 0 {
		c.Gaps[extra].From = c.Gaps[0].From
		c.Gaps = c.Gaps[extra:]
	}
	c.Alive, c.Stopped = s.started, false
	s.coverage = c
	if len(s.series) == 0 {
		// Answers without this file would look like damage after a kill. The first commit reports a failure.
		_ = keep(s, coverageFile, c)
	}
	return nil
}

// load reads a JSON file. One that is missing or damaged gives the zero value.
func load[T any](s *Store, name string) (value T) {
	path := filepath.Join(s.dir, name)
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.setAside(path, err)
		return *new(T)
	}
	return value
}

func keep[T any](s *Store, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.replace(filepath.Join(s.dir, name), append(text, '\n'))
}

// commit is the work of making writes last through a power cut.
type commit struct {
	written map[string]bool
	// syncing are the files that stand between the disk and the time upTo.
	syncing []string
	upTo    time.Time
	// many says that more files were written than are listed, so the whole file system is synced.
	many bool
}

func (c *commit) add(path func() string) {
	const mostSyncedSingly = 256
	if c.many = c.many || atomicfile.CanSyncAll && len(c.written) >= mostSyncedSingly; !c.many {
		c.written[path()] = true
	}
}

// commitUpTo syncs what was written, and only then says that the history is whole up to that time.
// It takes turns with new writes, since a drain may have touched every file.
func (s *Store) commitUpTo(upTo time.Time, stopping bool) error {
	// Names come first, or a kill -9 would leave files that no alias leads to.
	if s.claims.dirty {
		if err := keep(s, claimsFile, s.claims.byService); err != nil {
			return err
		}
		s.claims.dirty = false
	}
	c := &s.commit
	if c.many {
		if err := atomicfile.SyncAll(s.dir); err != nil {
			return err
		}
		*c = commit{written: map[string]bool{}}
	}
	if (len(c.syncing) == 0 || stopping) && len(c.written) > 0 {
		c.syncing, c.upTo = append(slices.AppendSeq(c.syncing, maps.Keys(c.written)), s.dir), upTo
		clear(c.written)
	} else if len(c.written) == 0 {
		c.upTo = upTo
	}
	for start := time.Now(); len(c.syncing) > 0 && time.Since(start) < turn; c.syncing = c.syncing[1:] {
		if err := atomicfile.Sync(c.syncing[0]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(c.syncing) == 0 || stopping {
		s.coverage.Alive, s.coverage.Stopped = cmp.Or(c.upTo, upTo), stopping
	}
	if len(c.syncing) > 0 || len(c.written) > 0 {
		s.queue.wake.Raise()
	}
	return keep(s, coverageFile, s.coverage)
}

// claims find the services that have had a host or an alias.
type claims struct {
	// byService gives each name of a service, with when it was dropped, or zero.
	byService map[string]map[string]time.Time
	dirty     bool
}

func (c *claims) set(id string, names []string, at time.Time) {
	known := c.byService[id]
	for name, dropped := range known {
		if _, held := slices.BinarySearch(names, name); !held && dropped.IsZero() {
			known[name], c.dirty = at, true
		}
	}
	for _, name := range names {
		if dropped, found := known[name]; found && dropped.IsZero() {
			continue
		}
		if c.byService == nil {
			c.byService = map[string]map[string]time.Time{}
		}
		if known == nil {
			known = map[string]time.Time{}
			c.byService[id] = known
		}
		known[name], c.dirty = time.Time{}, true
	}
}

func (c *claims) forget(id string) {
	if _, found := c.byService[id]; found {
		delete(c.byService, id)
		c.dirty = true
	}
}

// forgetBefore forgets the names that a service dropped before a time.
func (c *claims) forgetBefore(id string, cutoff time.Time) {
	maps.DeleteFunc(c.byService[id], func(_ string, dropped time.Time) bool {
		old := !dropped.IsZero() && dropped.Before(cutoff)
		c.dirty = c.dirty || old
		return old
	})
}
