package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcPercent allows 48 MiB of garbage, but from 50% to the whole of the live heap. Nearly all of that
// is long-lived, so Go's default would double a large heap, and half of a small one is gone in a moment.
func gcPercent(live uint64) int {
	const garbage = 48 << 20
	return int(min(max(100*garbage/max(live, 1), 50), 100))
}

// paceCollector sets GOGC after each collection, until ctx ends. A restore comes before it, and is
// quicker at Go's default: the heap has yet to take in the clusters' objects, so the peak stays the same.
func paceCollector(ctx context.Context) {
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for os.Getenv("GOGC") == "" && ctx.Err() == nil {
		collected, done := context.WithCancel(ctx)
		runtime.AddCleanup(new(*byte), func(done context.CancelFunc) { done() }, done)
		metrics.Read(live)
		// Setting it stops the world, so small steps are left out.
		if next := gcPercent(live[0].Value.Uint64()) / 5 * 5; next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		<-collected.Done()
	}
}
