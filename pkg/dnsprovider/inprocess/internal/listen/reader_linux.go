package listen

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/metrics"
	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/wire"
)

const (
	// A socket is busy while it gets busyQueries in each busyWindow.
	busyQueries = 50
	busyWindow  = 100 * time.Millisecond
	// It is rushed while it gets rushRate queries a second. Its reader then waits for gatherFor after a short batch.
	rushRate  = 50_000
	gatherFor = 50 * time.Microsecond
	// holdTimeout is the longest that a reader waits in the kernel at a time. It also makes a signal end
	// the wait, which is how Go preempts the reader and stops the world.
	holdTimeout = 10 * time.Millisecond
	// lastBatches is about as many as a receive buffer holds.
	lastBatches = 200
)

// reader serves one socket. While that is quiet, it waits in Go's poller, which costs nothing. While it
// is busy, the reader holds its processor and waits in the kernel, so a query needs nothing of Go's scheduler.
type reader struct {
	*udpSocket
	*batch
	helpers helpers
	// received counts the queries since windowStart.
	received     atomic.Int64
	windowStart  time.Time
	busy, rushed bool
}

func (u *udpSocket) serve(responder *wire.Responder, c *metrics.Counters) {
	r := &reader{udpSocket: u, batch: newBatch(responder, c, u.wildcard)}
	r.helpers.batches = sync.OnceValue(func() (batches []*batch) {
		for range u.holders - 1 {
			batches = append(batches, newBatch(responder, c, u.wildcard))
		}
		return batches
	})
	defer r.helpers.running.Wait()
	bell, _ := u.bell.SyscallConn()
	poll := r.poll
	for bell.Read(poll) == nil {
	}
	// Queries may still be waiting.
	for i := 0; i < lastBatches && r.read(r.batch, unix.MSG_DONTWAIT); i++ {
	}
}

// read serves one batch, and says whether more may be waiting.
func (r *reader) read(b *batch, flags uintptr) bool {
	received, more := b.step(uintptr(r.fd), flags)
	r.received.Add(int64(received))
	return more
}

// poll says whether to call it again without waiting for the bell.
func (r *reader) poll(bell uintptr) bool {
	more := r.read(r.batch, unix.MSG_DONTWAIT)
	switch {
	case r.holders > 0 && r.isBusy() && r.setBell(bell, unix.EPOLL_CTL_DEL) == nil:
		r.hold(bell)
		return true
	case r.holders == 0 && !r.backlog.isEmpty():
		// A flood of names to sign must not keep the processor from the work of a failover.
		runtime.Gosched()
	}
	return more
}

func (r *reader) hold(bell uintptr) {
	defer r.helpers.stop()
	help := r.help
	// The reader can leave only once the bell works again.
	for !r.stopped.Load() && (r.isBusy() || r.setBell(bell, unix.EPOLL_CTL_ADD) != nil) {
		r.helpers.follow(r.Now, help)
		if more := r.read(r.batch, unix.MSG_WAITFORONE); !more && r.rushed {
			gather()
		}
	}
}

// gather lets the next batch fill, since a wake-up costs more than an answer does. Go's own sleep
// would give up the processor, and last a millisecond.
func gather() {
	pause := unix.NsecToTimespec(gatherFor.Nanoseconds())
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&pause)), 0, 0)
}

func (r *reader) help(b *batch) {
	// A flood of names to sign must not multiply its share of the core, so a helper that falls behind leaves.
	for r.helpers.wanted.Load() && len(b.backlog.invented) <= signingTurn {
		r.read(b, unix.MSG_WAITFORONE)
	}
	for !b.backlog.isEmpty() {
		b.resume(uintptr(r.fd), false)
	}
}

func (r *reader) isBusy() bool {
	elapsed := time.Since(r.windowStart)
	recent := elapsed < busyWindow
	if received := r.received.Load(); received >= busyQueries {
		r.busy, r.rushed, r.windowStart = recent, elapsed < time.Duration(received)*time.Second/rushRate, time.Now()
		r.received.Store(0)
	}
	return r.busy && recent
}
