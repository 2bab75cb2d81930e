// Package history keeps every change of an answer on disk, and says what a name answered at a time.
//
// Each service has append-only files of its own, so that damage and eviction stay with one name.
// One goroutine does all reading and writing. It maps no file into memory, since a page fault on
// a slow disk would hold up the garbage collector, and with it every failover.
package history

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"
	"unique"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"feddns.io/feddns/internal/tasks"
	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

const (
	// A write waits until no note has come for delay, so that a failover or a drain can finish first,
	// but for no more than longestDelay, except in a large start-up.
	delay, longestDelay = 200 * time.Millisecond, 2 * time.Second
	// turn is how long work that can wait keeps a query waiting.
	turn = 100 * time.Millisecond
	// heartbeat is how often the disk learns that feddns still runs, and a failed write is tried again.
	heartbeat = 5 * time.Second
)

// Options configure a Store.
type Options struct {
	// Dir is --state-dir.
	Dir       string
	Retention time.Duration
	MaxSize   int64
	// Checkpoint is the file for whose next versions the disk must keep room.
	Checkpoint string
	// NoteAgain asks for a service's present answer, which was lost with a file.
	NoteAgain  func(endpoints.Key)
	Map        *endpoints.Map
	Planner    *records.Planner
	Registerer prometheus.Registerer
	Logger     *slog.Logger
}

// Store is the history in one folder. It is a records.Recorder.
type Store struct {
	Options
	dir           string
	started       time.Time
	queue         queue
	queries       chan func()
	saved, failed prometheus.Counter
	space         func(dir string) (total, free int64, err error)

	// The rest belongs to Run.
	opened bool
	codec  codec
	// These lend their memory to each answer in turn, since garbage is costly beside a large heap.
	sets      [32]dnsprovider.RecordSet
	discarded Answer
	text      []byte
	series    map[string]*series
	// writing are the notes that have left the queue, and are not written yet.
	writing map[endpoints.Key][]note
	// size is that of all files, and sizeAtCheck what it was when the disk last had room.
	size, sizeAtCheck int64
	claims            claims
	places            places
	coverage          coverage
	commit            commit
	// fault is why the last write failed, or nil.
	fault error
	// reaped says that the services that went while feddns did not run have been ended.
	reaped  bool
	expired time.Time
}

// New returns a store that takes notes, and touches no disk before Run. With no folder or no
// retention there is no history, and it returns nil.
func New(options Options) *Store {
	writes := promauto.With(options.Registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "feddns_history_writes_total", Help: "Writes of the history, by result.",
	}, []string{"result"})
	s := &Store{
		Options: options, dir: filepath.Join(options.Dir, "history", formatDir), started: time.Now().UTC(),
		queue:   queue{notes: map[endpoints.Key][]note{}, wake: tasks.NewSignal()},
		queries: make(chan func()), space: diskSpace, series: map[string]*series{},
		saved: writes.WithLabelValues("ok"), failed: writes.WithLabelValues("failed"),
	}
	s.expired = s.started
	if options.Dir == "" || options.Retention == 0 {
		return nil
	}
	return s
}

// Planned notes a plan.
func (s *Store) Planned(service endpoints.Snapshot, plan func([]dnsprovider.RecordSet) *records.Plan, at time.Time, starting bool) {
	s.queue.add(service.Key(), note{at: at, starting: starting, claims: len(service.Aliases()) > 0, answer: func() Answer {
		return answerOf(service.Key(), plan(s.sets[:]), s.Planner.GlobalName(service.Key()), s.Map.Fleet(), &s.discarded)
	}})
}

// Note notes an answer, which is worked out only when it is written.
func (s *Store) Note(key endpoints.Key, at time.Time, starting bool, answer func() Answer) {
	s.queue.add(key, note{at: at, starting: starting, claims: true, answer: answer})
}

// Delivered notes a provider's word on the service's latest plan.
func (s *Store) Delivered(key endpoints.Key, d records.Delivery) {
	s.queue.add(key, note{at: time.Now(), word: unique.Make(Publication{Provider: d.Provider, State: d.State, Detail: d.Detail})})
}

// Run writes the notes and answers queries until ctx ends. No fault of the disk ends it.
func (s *Store) Run(ctx context.Context, completeness func() dnsprovider.Completeness) {
	ticks := time.Tick(heartbeat)
	var quiet, due <-chan time.Time
	wake := s.queue.wake
	wake.Raise()
	for {
		select {
		case <-ctx.Done():
			s.save(false, true)
			return
		case query := <-s.queries:
			query()
			continue
		case <-wake:
			if due == nil && s.fault == nil {
				quiet, due, wake = time.After(delay), time.After(longestDelay), nil
			}
			continue
		case <-quiet:
			if added, _ := s.queue.times(); time.Since(added) < delay {
				quiet = time.After(delay - time.Since(added))
				continue
			}
		case <-due:
		case <-ticks:
			if due != nil {
				continue
			}
		}
		if _, flooded := s.queue.times(); time.Since(flooded) < longestDelay && completeness() != dnsprovider.Complete {
			quiet, due = nil, time.After(delay)
			continue
		}
		quiet, due, wake = nil, nil, s.queue.wake
		select {
		case <-wake:
		default:
		}
		s.save(completeness() >= dnsprovider.Lapsed, false)
	}
}

// save does all that is due. whole says that every service there is has been noted.
func (s *Store) save(whole, stopping bool) {
	upTo := time.Now().UTC()
	err := s.flush()
	if err == nil && whole && !s.reaped {
		err = s.reap()
	}
	if err == nil {
		err = s.commitUpTo(upTo, stopping)
	}
	if s.opened && !stopping {
		err = errors.Join(err, s.expire(upTo))
	}
	if s.report(err); err == nil {
		s.saved.Inc()
	}
}

func (s *Store) report(err error) {
	if err != nil {
		s.failed.Inc()
	}
	switch {
	case err != nil && s.fault == nil:
		s.Logger.Error("cannot write the history; answers are not affected, and changes wait in memory for now", "error", err)
	case err == nil && s.fault != nil:
		s.Logger.Info("the history is written again")
	}
	s.fault = err
}
