package zone

import (
	"encoding/binary"
	"net/netip"
	"sync/atomic"

	"github.com/miekg/dns"

	"feddns.io/feddns/pkg/dnsprovider"
)

const (
	// recordHeaderSize is that of a record whose owner is a compression pointer.
	recordHeaderSize = 12
	pointerMark      = 0xC000
	srvWeight        = 100
	maxAddresses     = 100
)

type kind uint8

const (
	// kindEmpty is an empty non-terminal: it exists only for the names below it.
	kindEmpty kind = iota
	// kindAbsent is a target that its publication has no set for. It is never in the table.
	kindAbsent
	// kindForeign is a name of another provider's zone. Only the apex of such a zone is in the table.
	kindForeign
	// kindPending and kindWithheld are as in dnsprovider.Publication.
	kindPending
	kindWithheld
	// kindFixed and kindDelegation come from a zone file.
	kindFixed
	kindDelegation
	kindAddresses
	kindCNAME
	kindSRV
	// kindPacked holds records of one type, packed as a file's are.
	kindPacked
	// kindPlaces is a stem's node, for all of a service's names at places.
	kindPlaces
)

// node holds the records of one name, in half a cache line and one string. Queries read it without
// a lock, so nothing changes once it is in the table but children, and an alias's target.
type node struct {
	// data begins with the name and its zone's index (2 bytes). For a name in a file, its packed
	// records follow, ordered by type. For a CNAME or SRV, the TTL (4) and port (2) follow. For
	// addresses, the sizes of the packed A and AAAA records (2 each) and those records follow, and
	// if either set is routed, the size of the A set's route (4) and both routes.
	data string
	// target is that of a CNAME or SRV. It points into the same publication, so that a chain never
	// mixes two revisions. For a CNAME in a file, it is the node that stands for it in a chain.
	target atomic.Pointer[node]
	// children counts the names directly below.
	children atomic.Int32
	nameEnd  uint8
	kind     kind
}

func newNode(name string, zone int, k kind) *node {
	return &node{data: name + string([]byte{byte(zone >> 8), byte(zone)}), nameEnd: uint8(len(name)), kind: k}
}

func uint16At(data string, at int) uint16 { return uint16(data[at])<<8 | uint16(data[at+1]) }
func uint32At(data string, at int) uint32 {
	return uint32(uint16At(data, at))<<16 | uint32(uint16At(data, at+2))
}

func (n *node) name() string       { return n.data[:n.nameEnd] }
func (n *node) zone() int          { return int(uint16At(n.data, int(n.nameEnd))) }
func (n *node) head() string       { return n.data[:int(n.nameEnd)+2] }
func (n *node) body() string       { return n.data[int(n.nameEnd)+2:] }
func (n *node) targetName() string { return n.target.Load().name() }
func (n *node) port() uint16       { return uint16At(n.body(), 4) }
func (n *node) hasRecords() bool   { return n != nil && n.kind >= kindAddresses }
func (n *node) isRouted() bool     { return len(n.plainForm()) < len(n.data) }

func (n *node) ttl() uint32 {
	if n.kind == kindPlaces {
		return uint32At(n.data, len(n.data)-4)
	}
	return uint32At(n.body(), 0)
}

// isReserved says whether the name is published, but without records for now.
func (n *node) isReserved() bool {
	return n != nil && (n.kind == kindPending || n.kind == kindWithheld)
}

func (n *node) isPublished() bool { return n.hasRecords() || n.isReserved() }

// isClaim says whether the node answers for its name even if a service has that name at a place.
func (n *node) isClaim() bool { return n != nil && n.kind != kindEmpty && n.kind != kindFixed }

// fixedSet returns a file's packed records of one type, or for ANY its first set. n may be nil.
func (n *node) fixedSet(qtype uint16) string {
	if n == nil {
		return ""
	}
	body, start, end := n.body(), 0, 0
	if qtype == dns.TypeANY && body != "" {
		qtype = uint16At(body, 2)
	}
	for end < len(body) && uint16At(body, end+2) <= qtype {
		found := uint16At(body, end+2) == qtype
		if end += recordSize(body[end:]); !found {
			start = end
		}
	}
	return body[start:end]
}

// plainForm returns data without the routes.
func (n *node) plainForm() string {
	_, _, routes := n.parts()
	return n.data[:len(n.data)-len(routes)]
}

// parts returns nothing for a node without addresses.
func (n *node) parts() (v4, v6, routes string) {
	if n.kind != kindAddresses {
		return "", "", ""
	}
	body := n.body()
	v4End := 4 + int(uint16At(body, 0))
	v6End := v4End + int(uint16At(body, 2))
	return body[4:v4End], body[v4End:v6End], body[v6End:]
}

// addresses returns the plain form of the A or AAAA set, and its policy.
func (n *node) addresses(qtype uint16) (records string, policy route) {
	v4, v6, routes := n.parts()
	var v4Route, v6Route string
	if routes != "" {
		end := 4 + uint32At(routes, 0)
		v4Route, v6Route = routes[4:end], routes[end:]
	}
	if qtype == dns.TypeA {
		return v4, route(v4Route)
	}
	return v6, route(v6Route)
}

// samePlainForm says whether a transfer would carry the same records for both. Either may be nil.
func samePlainForm(a, b *node) bool {
	if !a.hasRecords() || !b.hasRecords() {
		return a.hasRecords() == b.hasRecords()
	}
	return a.kind == b.kind && a.plainForm() == b.plainForm() && (a.kind == kindAddresses || a.kind == kindPacked || a.targetName() == b.targetName())
}

// recordSize returns the size of the first of some packed records.
func recordSize(records string) int {
	return recordHeaderSize + int(uint16At(records, recordHeaderSize-2))
}

func appendRecordHeader(out []byte, ownerAt int, rtype uint16, ttl uint32, dataSize int) []byte {
	out = binary.BigEndian.AppendUint16(out, pointerMark|uint16(ownerAt))
	out = binary.BigEndian.AppendUint16(out, rtype)
	out = binary.BigEndian.AppendUint16(out, dns.ClassINET)
	out = binary.BigEndian.AppendUint32(out, ttl)
	return binary.BigEndian.AppendUint16(out, uint16(dataSize))
}

// packAddresses packs the addresses of one family as records that the question's name owns.
func packAddresses(rtype uint16, ttl uint32, addresses []netip.Addr) string {
	packed := make([]byte, 0, 512)
	for _, address := range addresses[:min(len(addresses), maxAddresses)] {
		if address = address.Unmap(); address.IsValid() && address.Is4() == (rtype == dns.TypeA) {
			packed = appendRecordHeader(packed, HeaderSize, rtype, ttl, address.BitLen()/8)
			packed = append(packed, address.AsSlice()...)
		}
	}
	return string(packed)
}

func (n *node) setAddresses(set dnsprovider.RecordSet) {
	v4, v4Route := n.addresses(dns.TypeA)
	v6, v6Route := n.addresses(dns.TypeAAAA)
	if packed := packAddresses(uint16(set.Type), set.TTL, set.Addresses); set.Type == dnsprovider.A {
		v4, v4Route = packed, packRoute(set)
	} else {
		v6, v6Route = packed, packRoute(set)
	}
	data := append(make([]byte, 0, 512), n.head()...)
	data = binary.BigEndian.AppendUint16(data, uint16(len(v4)))
	data = binary.BigEndian.AppendUint16(data, uint16(len(v6)))
	data = append(append(data, v4...), v6...)
	if v4Route != "" || v6Route != "" {
		data = binary.BigEndian.AppendUint32(data, uint32(len(v4Route)))
		data = append(append(data, v4Route...), v6Route...)
	}
	n.kind, n.data = kindAddresses, string(data)
}

func (n *node) setLink(set dnsprovider.RecordSet, target *node) {
	var body [6]byte
	binary.BigEndian.PutUint32(body[:], set.TTL)
	binary.BigEndian.PutUint16(body[4:], set.Port)
	n.kind, n.data = kindCNAME, n.head()+string(body[:])
	n.target.Store(target)
	if set.Type == dnsprovider.SRV {
		n.kind = kindSRV
	}
}
