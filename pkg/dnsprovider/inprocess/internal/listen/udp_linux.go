package listen

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// mostHolders is where more threads stop shortening the wait for a busy core.
const mostHolders = 6

// udpSocket is one of a group that shares a port, one for each core.
type udpSocket struct {
	// fd blocks, and Go's poller does not know it, so that a packet wakes one thread only.
	fd int
	// bell is an epoll instance, through which Go's poller hears of packets while fd is in it.
	bell *os.File
	// wildcard says that each packet comes with the address that it was sent to.
	wildcard bool
	// holders is how many of Go's processors there are to spare for this socket.
	holders int
	stopped atomic.Bool
}

func listenUDP(addr netip.AddrPort) ([]*udpSocket, error) {
	var group []*udpSocket
	cores := min(runtime.NumCPU(), runtime.GOMAXPROCS(0))
	for i := range cores {
		socket, err := listenShared(addr, i == 0)
		if err != nil {
			return group, err
		}
		socket.holders = min(runtime.GOMAXPROCS(0)*3/4/cores, mostHolders)
		group = append(group, socket)
	}
	return group, nil
}

// listenShared lets a group's first socket share its port only after binding it. So a port that
// another program shares is an error, and not a silent split of the queries.
func listenShared(addr netip.AddrPort, first bool) (*udpSocket, error) {
	var config net.ListenConfig
	if !first {
		config.Control = func(_, _ string, raw syscall.RawConn) error {
			return withDescriptor(raw, sharePort)
		}
	}
	listener, err := config.ListenPacket(context.Background(), udpNetwork(addr), addr.String())
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	conn, _ := listener.(*net.UDPConn)
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	u := &udpSocket{wildcard: addr.Addr().IsUnspecified()}
	if err := withDescriptor(raw, func(fd int) (err error) {
		u.fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, err
	}
	if err := errors.Join(u.setOptions(), u.openBell()); err != nil {
		u.close()
		return nil, err
	}
	return u, nil
}

func withDescriptor(raw syscall.RawConn, use func(fd int) error) (err error) {
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(controlErr, err)
}

func sharePort(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }

func (u *udpSocket) setOptions() (err error) {
	// An IPv6 socket reports the destinations of IPv4 packets too.
	if u.wildcard && unix.SetsockoptInt(u.fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1) != nil {
		err = unix.SetsockoptInt(u.fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
	}
	_ = unix.SetsockoptInt(u.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, udpReceiveBuffer)
	// RFC 9715: never fragment, whatever forged ICMP messages say of the path.
	_ = unix.SetsockoptInt(u.fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE)
	timeout := unix.NsecToTimeval(holdTimeout.Nanoseconds())
	return errors.Join(err, sharePort(u.fd), unix.SetNonblock(u.fd, false), unix.SetsockoptTimeval(u.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
}

func (u *udpSocket) openBell() error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	// NewFile gives the poller only what does not block.
	err = errors.Join(unix.SetNonblock(fd, true), u.setBell(uintptr(fd), unix.EPOLL_CTL_ADD))
	u.bell = os.NewFile(uintptr(fd), "epoll")
	// A file that the poller has refused takes no deadline.
	return errors.Join(err, u.bell.SetReadDeadline(time.Time{}))
}

func (u *udpSocket) setBell(bell uintptr, operation int) error {
	return unix.EpollCtl(int(bell), operation, u.fd, &unix.EpollEvent{Events: unix.EPOLLIN})
}

// stop makes serve return.
func (u *udpSocket) stop() {
	u.stopped.Store(true)
	_ = u.bell.SetReadDeadline(time.Now())
}

func (u *udpSocket) close() {
	// The number may be another file's by the time of a second call.
	if !errors.Is(u.bell.Close(), os.ErrClosed) {
		_ = unix.Close(u.fd)
	}
}
