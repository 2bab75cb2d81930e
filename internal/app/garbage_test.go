package app

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

func TestTheShareOfGarbageFollowsTheHeap(t *testing.T) {
	for _, c := range []struct {
		mebibytes      uint64
		cores, percent int
		limit          int64
	}{{0, 2, 60, 448}, {300, 2, 60, 448}, {2000, 2, 60, 2640}, {0, 1, 200, 448}, {64, 1, 100, 448}, {280, 1, 60, 448}} {
		h := heap{live: c.mebibytes << 20, overhead: 40 << 20}
		if percent, limit := gcPercent(h.live, c.cores), h.softLimit()>>20; percent != c.percent || limit != c.limit {
			t.Errorf("%+v: got %d%% and %d MiB", c, percent, limit)
		}
	}
}

func TestGarbageIsCollectedAtRest(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	live := make([]byte, 200<<20)
	defer runtime.KeepAlive(live)
	runtime.GC()
	ctx, cancel := context.WithCancel(t.Context())
	var pacing sync.WaitGroup
	pacing.Go(func() { paceCollector(ctx) })
	defer pacing.Wait()
	defer cancel()
	await := func(metric string, holds func(uint64) bool) uint64 {
		sample, deadline := []metrics.Sample{{Name: metric}}, time.Now().Add(time.Minute)
		for metrics.Read(sample); !holds(sample[0].Value.Uint64()); metrics.Read(sample) {
			if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
				t.Fatalf("%s stays at %d", metric, sample[0].Value.Uint64())
			}
		}
		return sample[0].Value.Uint64()
	}
	await("/gc/gogc:percent", func(percent uint64) bool { return percent == 60 })
	await("/gc/gomemlimit:bytes", func(limit uint64) bool { return limit == 448<<20 })
	forced := await("/gc/cycles/forced:gc-cycles", func(uint64) bool { return true })
	runtime.KeepAlive(make([]byte, 50<<20))
	await("/gc/cycles/forced:gc-cycles", func(cycles uint64) bool { return cycles > forced })
}

func TestABusyOrCleanHeapIsLeftToGo(t *testing.T) {
	full := heap{live: 200 << 20, used: 250 << 20, goal: 300 << 20, allocated: 1 << 30}
	clean, earlier := full, full
	clean.used, earlier.allocated = 210<<20, full.allocated-1<<20
	if !full.isWorthCollecting(full) || full.isWorthCollecting(earlier) || clean.isWorthCollecting(clean) {
		t.Errorf("at rest %t, busy %t, clean %t", full.isWorthCollecting(full), full.isWorthCollecting(earlier), clean.isWorthCollecting(clean))
	}
}
