package kind

import (
	"net/netip"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/target"
)

type endpoint struct {
	address     netip.Addr
	health      endpoints.Health
	terminating bool
}

// appendEndpoint leaves out an endpoint whose address cannot be read.
func appendEndpoint(list []endpoint, ip string, health endpoints.Health, terminating bool) []endpoint {
	if address, err := target.ParseAddress(ip); err == nil {
		return append(list, endpoint{address, health, terminating})
	}
	return list
}

// endpointList holds each endpoint as a byte of flags and its address, since a mirror has every pod
// of its cluster.
type endpointList string

const (
	healthBits     = 0b0011
	terminatingBit = 0b0100
	ipv6Bit        = 0b1000
	ipv4Size       = 1 + 4
	ipv6Size       = 1 + 16
)

func packEndpoints(list []endpoint) endpointList {
	packed := make([]byte, 0, 64)
	for _, e := range list {
		flags := byte(e.health)
		if e.terminating {
			flags |= terminatingBit
		}
		if e.address.Is6() {
			flags |= ipv6Bit
		}
		packed, _ = e.address.WithZone("").AppendBinary(append(packed, flags))
	}
	return endpointList(packed)
}

func (l endpointList) all(yield func(endpoint) bool) {
	for l != "" {
		flags, size := l[0], ipv4Size
		if flags&ipv6Bit != 0 {
			size = ipv6Size
		}
		address, _ := netip.AddrFromSlice([]byte(l[1:size]))
		if !yield(endpoint{address, endpoints.Health(flags & healthBits), flags&terminatingBit != 0}) {
			return
		}
		l = l[size:]
	}
}

// size is the number of endpoints, or a few times that for IPv6.
func (l endpointList) size() int { return len(l) / ipv4Size }
