package listen

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestHelpersRunOnlyWhileTheProcessHasOtherWork(t *testing.T) {
	h := &helpers{batches: func() []*batch { return make([]*batch, 3) }}
	var started atomic.Int32
	now := time.Now()
	after := func(d time.Duration, allocated int, want bool) {
		t.Helper()
		runtime.KeepAlive(make([]byte, allocated))
		now = now.Add(d)
		if h.follow(now, func(*batch) { started.Add(1) }); h.wanted.Load() != want {
			t.Fatalf("after %s and %d bytes, wanted is %t", d, allocated, !want)
		}
	}
	after(0, 1<<20, false)
	after(busyWindow, 1<<20, false)
	after(time.Hour, 1<<20, false)
	after(busyWindow, 1<<20, false)
	after(busyWindow, 1<<20, true)
	after(busyWindow, 1<<20, true)
	after(time.Hour, 0, false)
	if h.running.Wait(); started.Load() != 3 {
		t.Errorf("%d helpers were started, want 3", started.Load())
	}
}
