package app

import (
	"context"
	"time"

	"feddns.io/feddns/internal/state/history"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

const lastHistoryWrite = 5 * time.Second

// openHistory returns what the reconciler reports to, which is nil if no history is kept.
func (a *app) openHistory(checkpoint string) records.Recorder {
	a.history = history.New(history.Options{
		Dir: a.settings.StateDir, Retention: a.settings.HistoryRetention, MaxSize: a.settings.HistoryMaxSize,
		Checkpoint: checkpoint, Map: a.facts, Planner: a.planner, Registerer: a.registry, Logger: a.log,
		NoteAgain: func(key endpoints.Key) { a.reconciler.RecordAgain(key) },
	})
	if a.history == nil {
		return nil
	}
	return a.history
}

// runHistory does not let a disk that hangs keep feddns from stopping.
func (a *app) runHistory(ctx context.Context) {
	if a.history == nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.history.Run(ctx, a.reconciler.Completeness)
	}()
	<-ctx.Done()
	select {
	case <-done:
	case <-time.After(lastHistoryWrite):
		a.log.Warn("the history's last write did not finish, so it will show a gap")
	}
}
