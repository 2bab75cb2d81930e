package listen

import (
	runtimemetrics "runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The process has other work while it allocates otherWorkBytes in each busyWindow. Plain answers allocate
	// nothing, and a chore within one window is over before any help could come.
	otherWorkBytes = 64 << 10
	helpFor        = time.Second
)

// helpers wait on a busy socket beside its reader, while the process has other work. The kernel may
// leave a thread that it has woken behind that work for milliseconds, but each further query wakes
// another, and has the kernel choose again. At other times they would only cost a tenth more CPU.
type helpers struct {
	// batches returns one for each helper.
	batches func() []*batch
	wanted  atomic.Bool
	running sync.WaitGroup

	allocated         [1]runtimemetrics.Sample
	checked, lastWork time.Time
	worked            bool
}

// follow starts or stops the helpers. Each runs help, which must return once they are not wanted.
func (h *helpers) follow(now time.Time, help func(*batch)) {
	if now.Sub(h.checked) < busyWindow {
		return
	}
	before, windows := h.allocated[0], uint64(now.Sub(h.checked)/busyWindow)
	h.allocated[0].Name, h.checked = "/gc/heap/allocs:bytes", now
	runtimemetrics.Read(h.allocated[:])
	working := before.Name != "" && (h.allocated[0].Value.Uint64()-before.Value.Uint64())/windows >= otherWorkBytes
	if working && h.worked {
		h.lastWork = now
	}
	h.worked = working
	switch wanted := now.Sub(h.lastWork) < helpFor; {
	case !wanted:
		h.stop()
	case !h.wanted.Load():
		h.running.Wait()
		h.wanted.Store(true)
		for _, b := range h.batches() {
			h.running.Go(func() { help(b) })
		}
	}
}

func (h *helpers) stop() { h.wanted.Store(false) }
