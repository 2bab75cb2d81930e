package app

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// addProcessors leaves the kernel, and not Go, to share out one or two cores. The UDP readers then
// keep their processors, and do not queue behind planning or the garbage collector. With a multiple of
// four, the collector takes whole processors, instead of a part of each. With more cores there may be
// a CPU limit, which more processors would overrun.
func addProcessors() {
	if os.Getenv("GOMAXPROCS") != "" || runtime.NumCPU() > 2 {
		return
	}
	runtime.GOMAXPROCS(8 / runtime.NumCPU())
	// With the shortest time slice, a thread that wakes waits less for one that runs. New threads
	// inherit it, and Linux before 6.12 ignores it.
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			attr.Runtime = uint64(100 * time.Microsecond)
			_ = unix.SchedSetAttr(id, attr, 0)
		}
	}
}
