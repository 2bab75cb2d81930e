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

// gcPercent allows less garbage than Go's default, since nearly all of the live heap is long-lived. On
// one core, where queries wait for the collector, a small heap gets more.
func gcPercent(live uint64, cores int) int {
	const percent = 60
	if cores == 1 {
		return max(percent, min(int(100*(64<<20)/max(live, 1)), 200))
	}
	return percent
}

// heap is in bytes. allocated counts all that ever was, and overhead is the runtime's memory that can hold no object.
type heap struct{ live, used, goal, allocated, overhead uint64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	h := heap{live: value(0), used: value(1), goal: value(2), allocated: value(3)}
	total, released, free := value(4), value(5), value(6)
	h.overhead = total - released - free - h.used
	return h
}

// softLimit leaves a large heap less garbage: about a quarter of it, once Go has taken its margin.
func (h heap) softLimit() int64 { return int64(max(448<<20, h.overhead+h.live*13/10)) }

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
	var before heap
	given := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(given)
	for more := true; more; more = tasks.Sleep(ctx, heapPoll) {
		h := readHeap()
		if h.isWorthCollecting(before) {
			runtime.GC()
			h = readHeap()
		}
		debug.SetGCPercent(gcPercent(h.live, runtime.NumCPU()))
		debug.SetMemoryLimit(min(h.softLimit(), given))
		before = h
	}
}
