package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"feddns.io/feddns/internal/tasks"
)

// gcPercent allows half of the live heap as garbage, since nearly all of that heap is long-lived and Go's
// default would double it. A large heap gets less, unless it was collected at rest, because what is made
// during a collection counts as live. On one core, where queries wait for the collector, a small heap gets more.
func gcPercent(live uint64, collectedAtRest bool, cores int) int {
	percentFor := func(garbage uint64) int { return int(100 * garbage / max(live, 1)) }
	percent := min(50, max(percentFor(112<<20), 25))
	if collectedAtRest {
		percent += 12
	}
	if cores == 1 {
		return max(percent, min(percentFor(64<<20), 200))
	}
	return percent
}

// heap is in bytes. allocated counts all that ever was.
type heap struct{ live, used, goal, allocated uint64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	return heap{samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64(), samples[3].Value.Uint64()}
}

const heapPoll = 250 * time.Millisecond

// isWorthCollecting reports whether the process has come to rest with much garbage. Collecting it
// now spares the next drain or join a collection, which takes longer than they do.
func (h heap) isWorthCollecting(before heap) bool {
	const atRest, leastGarbage = 256 << 10, 4 << 20
	return h.allocated-before.allocated < atRest && h.used > h.live+max((h.goal-min(h.goal, h.live))/5, leastGarbage)
}

// paceCollector decides when garbage is collected, until ctx ends. A restore comes before it, and is
// quicker at Go's default: the heap has yet to take in the clusters' objects, so the peak stays the same.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	var before, rested heap
	percent := 0
	for more := true; more; more = tasks.Sleep(ctx, heapPoll) {
		h := readHeap()
		if h.isWorthCollecting(before) {
			runtime.GC()
			h = readHeap()
			rested = h
		}
		// Setting it stops the world.
		if next := gcPercent(h.live, h.live == rested.live, runtime.NumCPU()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		before = h
	}
}
