package listen

import (
	"math/rand/v2"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/metrics"
	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/wire"
)

const batchSize = 64

// mmsghdr is the kernel's struct of that name.
type mmsghdr struct {
	unix.Msghdr
	size uint32
}

type control struct {
	unix.Cmsghdr
	data [32]byte
}

// slot holds one query and its reply.
type slot struct {
	queryVector, replyVector unix.Iovec
	// peer has room for either family.
	peer    unix.RawSockaddrInet6
	control control
	query   [wire.MaxQuerySize]byte
	reply   [wire.MaxUDPSize]byte
}

// batch answers many packets with two system calls.
type batch struct {
	wire.Fast
	counts   *metrics.Counters
	wildcard bool
	queries  [batchSize]mmsghdr
	replies  [batchSize]mmsghdr
	slots    [batchSize]slot
	// current is the slot that is being answered.
	current int
	backlog backlog
}

func newBatch(r *wire.Responder, c *metrics.Counters, wildcard bool) *batch {
	b := &batch{Fast: r.Fast(c), counts: c, wildcard: wildcard}
	for i := range b.slots {
		slot, header := &b.slots[i], &b.queries[i]
		slot.queryVector.Base, slot.replyVector.Base = &slot.query[0], &slot.reply[0]
		slot.queryVector.SetLen(len(slot.query))
		header.Name, header.Iov = (*byte)(unsafe.Pointer(&slot.peer)), &slot.queryVector
		header.SetIovlen(1)
		if wildcard {
			header.Control = (*byte)(unsafe.Pointer(&slot.control))
		}
		b.resetLengths(i)
	}
	if r.DNSSEC != nil {
		b.backlog, b.Gate = newBacklog(), b.postpone
	}
	return b
}

// resetLengths restores the lengths that the kernel overwrites.
func (b *batch) resetLengths(i int) {
	b.queries[i].Namelen = unix.SizeofSockaddrInet6
	if b.wildcard {
		b.queries[i].SetControllen(int(unsafe.Sizeof(b.slots[i].control)))
	}
}

// step serves one batch, and says whether more may be waiting. The flags are recvmmsg's. The calls are
// raw, so that the scheduler leaves the processor with the caller even if one waits.
func (b *batch) step(fd, flags uintptr) (received int, more bool) {
	if !b.backlog.isEmpty() {
		flags = unix.MSG_DONTWAIT
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&b.queries)), batchSize, flags, 0, 0)
	// A short batch has emptied the socket, and the poller hears of whatever has come since.
	more = errno != unix.EAGAIN
	if errno == 0 {
		received, more = int(n), n == batchSize
		b.answer(fd, received)
	}
	if b.backlog.isEmpty() {
		return received, more
	}
	b.resume(fd, more)
	return received, more || !b.backlog.isEmpty()
}

// answer replies to the queries in the first n slots.
func (b *batch) answer(fd uintptr, n int) {
	b.Now = time.Now()
	replies := 0
	for i := range n {
		slot := &b.slots[i]
		b.current, b.Client, b.Random = i, slot.client(), rand.Uint64()
		if reply := b.Respond(slot.query[:b.queries[i].size], slot.reply[:0]); len(reply) > 0 {
			slot.replyVector.SetLen(len(reply))
			b.replies[replies].Msghdr = b.queries[i].Msghdr
			b.replies[replies].Iov = &slot.replyVector
			if b.wildcard {
				slot.forgetInterface()
			}
			replies++
		}
		b.resetLengths(i)
	}
	for sent := 0; sent < replies; {
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, fd, uintptr(unsafe.Pointer(&b.replies[sent])), uintptr(replies-sent), unix.MSG_DONTWAIT, 0, 0)
		if errno != 0 {
			// This reply has no route or no room. The others must not wait for it.
			n = 1
			b.counts.Unsent.Add(1)
		}
		sent += int(n)
	}
	b.CountDurations()
}

func (s *slot) client() netip.Addr {
	if s.peer.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&s.peer)).Addr)
	}
	return netip.AddrFrom16(s.peer.Addr).Unmap()
}

// forgetInterface turns the query's packet info into the reply's: from the address that was asked,
// but by whichever interface the routes say.
func (s *slot) forgetInterface() {
	if s.control.Level == unix.IPPROTO_IP {
		(*unix.Inet4Pktinfo)(unsafe.Pointer(&s.control.data)).Ifindex = 0
	} else if info := (*unix.Inet6Pktinfo)(unsafe.Pointer(&s.control.data)); !netip.AddrFrom16(info.Addr).IsLinkLocalUnicast() {
		info.Ifindex = 0
	}
}
