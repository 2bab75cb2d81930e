package listen

import (
	"bytes"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sys/unix"
)

func TestAReaderHoldsItsProcessorOnlyWhileItIsBusy(t *testing.T) {
	s, err := Bind("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	for _, other := range s.udp[1:] {
		other.close()
	}
	socket := s.udp[0]
	s.udp, socket.holders = s.udp[:1], 2
	bell, _ := socket.bell.SyscallConn()
	serveUntilTheEnd(t, newResponder(t), s)
	conn, err := net.Dial("udp", s.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	deadline := time.Now().Add(time.Minute)
	_ = conn.SetDeadline(deadline)
	query, _ := new(dns.Msg).SetQuestion("example.com.", dns.TypeSOA).Pack()
	burst := func() {
		for range busyQueries {
			_, _ = conn.Write(query)
		}
		for range busyQueries {
			if _, err := conn.Read(make([]byte, dns.MinMsgSize)); err != nil {
				t.Fatal(err)
			}
		}
	}
	await := func(held bool, meanwhile func()) {
		// The bell lacks the socket exactly while the reader holds.
		for held != (withDescriptor(bell, func(fd int) error { return socket.setBell(uintptr(fd), unix.EPOLL_CTL_MOD) }) != nil) {
			if meanwhile(); time.Now().After(deadline) {
				t.Fatalf("held never became %t", held)
			}
		}
	}
	for range 2 {
		await(true, burst)
		// A collection must be able to stop a reader that waits in the kernel.
		await(false, runtime.GC)
	}
	// The server stops while it holds, with a helper.
	await(true, burst)
	for stacks := make([]byte, 1<<20); !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("(*reader).help(")); burst() {
		runtime.KeepAlive(make([]byte, 1<<20))
	}
	burst()
}

func TestOnlyARushedReaderGathersQueries(t *testing.T) {
	for rate, want := range map[int64]bool{1000: false, 10_000: false, 40_000: false, 100_000: true} {
		synctest.Test(t, func(t *testing.T) {
			r := &reader{windowStart: time.Now()}
			r.received.Store(busyQueries)
			time.Sleep(busyQueries * time.Second / time.Duration(rate))
			if busy := r.isBusy(); !busy || r.rushed != want {
				t.Errorf("at %d queries a second, busy is %t and rushed %t", rate, busy, r.rushed)
			}
		})
	}
}
