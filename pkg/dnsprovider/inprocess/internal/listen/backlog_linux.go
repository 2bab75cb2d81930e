package listen

import (
	"golang.org/x/sys/unix"

	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/dnssec"
)

const (
	existingBacklog = 1024
	inventedBacklog = 256
	// signingTurn is how many postponed queries are answered before the socket is read again.
	signingTurn = 4
)

// backlog holds the queries that need a new signature, which takes as long as ten other answers. The
// reader itself signs, between batches, so that it decides what goes first: whatever needs no
// signature, then names that exist, then the rest.
type backlog struct{ existing, invented chan postponed }

type postponed struct {
	header  mmsghdr
	peer    unix.RawSockaddrInet6
	control control
	// query has room for the longest name, with a subnet and a cookie.
	query [384]byte
}

func newBacklog() backlog {
	return backlog{existing: make(chan postponed, existingBacklog), invented: make(chan postponed, inventedBacklog)}
}

func (l backlog) isEmpty() bool { return l.existing == nil || len(l.existing)+len(l.invented) == 0 }

// postpone is the dnssec.Gate for the current slot. Without room, only a name that exists is signed.
func (b *batch) postpone(invented bool) error {
	queue, slot := b.backlog.existing, &b.slots[b.current]
	if invented {
		queue = b.backlog.invented
	}
	p := postponed{header: b.queries[b.current], peer: slot.peer, control: slot.control}
	switch size := int(p.header.size); {
	case len(queue) < cap(queue) && copy(p.query[:], slot.query[:size]) == size:
		queue <- p
		return dnssec.ErrPostponed
	case invented:
		return dnssec.ErrBusy
	}
	return nil
}

// resume answers a few postponed queries. behind says that the socket holds more.
func (b *batch) resume(fd uintptr, behind bool) {
	queue, turn := b.backlog.existing, signingTurn
	if len(queue) == 0 {
		if queue = b.backlog.invented; behind {
			turn = 1
		}
	}
	turn = min(turn, len(queue))
	for i := range turn {
		p, slot, header := <-queue, &b.slots[i], &b.queries[i]
		header.size, header.Namelen, header.Controllen = p.header.size, p.header.Namelen, p.header.Controllen
		slot.peer, slot.control = p.peer, p.control
		copy(slot.query[:], p.query[:])
	}
	gate := b.Gate
	b.Gate = nil
	b.answer(fd, turn)
	b.Gate = gate
}
