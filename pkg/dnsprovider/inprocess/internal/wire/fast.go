package wire

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/dnssec"
	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/metrics"
	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/zone"
)

// Fast answers ordinary UDP queries without a lock or an allocation. Each reader has its own. The
// caller sets the query's Client, Now and Random.
type Fast struct {
	query
	// Gate, unless nil, may hold a signature back. A query that it postpones gets no reply, and is not counted.
	Gate       dnssec.Gate
	server     *Responder
	counts     *metrics.Counters
	result     zone.Answer
	nameBuffer [zone.MaxNameSize]byte
	// untimed counts each zone's answers since CountDurations, and asked lists the zones that have any.
	untimed []uint64
	asked   []int
}

// Fast returns the fast path for one reader.
func (r *Responder) Fast(c *metrics.Counters) Fast {
	return Fast{server: r, counts: c, untimed: make([]uint64, len(c.Zones)), asked: make([]int, 0, len(c.Zones))}
}

// Respond writes the reply to a packet into out, which has room for MaxUDPSize bytes. An empty
// reply is not to be sent.
func (f *Fast) Respond(packet, out []byte) []byte {
	if reply, ok := f.TryAnswer(packet, out); ok {
		return reply
	}
	return f.fallThrough(packet, out)
}

func (f *Fast) fallThrough(packet, out []byte) []byte {
	_ = f.server.plain(packet, From(f.Client), false, f.counts, f.Gate, func(reply []byte) error {
		if len(reply) <= cap(out) {
			out = append(out, reply...)
		}
		return nil
	})
	return out
}

// CountDurations counts the time since Now for each answer since the last call.
func (f *Fast) CountDurations() {
	took := time.Since(f.Now)
	for _, index := range f.asked {
		f.counts.Zones[index].CountDuration(took, f.untimed[index])
		f.untimed[index] = 0
	}
	f.asked = f.asked[:0]
}

// TryAnswer declines whatever is unusual, before it has counted anything.
func (f *Fast) TryAnswer(packet, out []byte) (reply []byte, ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			f.server.notePanic(cause)
		}
	}()
	if !f.parse(packet) || f.server.DNSSEC != nil && dnssec.NeedsMessage(f.Type) {
		return nil, false
	}
	r := &f.result
	if f.server.Zones.Resolve(&f.Query, r); !r.Packable() {
		return nil, false
	}
	out = append(out, packet[:zone.HeaderSize+len(f.Name)+4]...)
	questionEnd := len(out)
	// The plain path compresses harder, so what is too long here may yet fit there.
	room := f.edns.udpLimit() - f.optSize()
	if out, ok = r.Pack(out, &f.Query, room); !ok {
		return nil, false
	}
	rcode, busy := r.Rcode, false
	if f.edns.do && f.server.DNSSEC != nil {
		signed, signedRcode, err := f.server.DNSSEC.SignPacked(out, &dnssec.Request{Query: &f.Query, Answer: r, DO: true, CO: f.edns.co, Gate: f.Gate})
		switch {
		case err == nil && len(signed) <= room:
			out, rcode = signed, signedRcode
		case errors.Is(err, dnssec.ErrPostponed):
			return out[:0], true
		case errors.Is(err, dnssec.ErrBusy):
			rcode, busy = dns.RcodeSuccess, true
		default:
			return nil, false
		}
	}
	flags := flagQR | binary.BigEndian.Uint16(packet[2:])&(flagRD|flagCD) | uint16(rcode)
	if r.Authoritative() {
		flags |= flagAA
	}
	binary.BigEndian.PutUint16(out[2:], flags)
	action := f.server.limit(&f.query, rcode, r.Authoritative() && !r.Negative && !r.Wildcard, f.counts)
	if busy {
		action = max(action, actionTruncate)
	}
	switch action {
	case actionSend:
		out = f.appendOPT(out)
	case actionTruncate:
		binary.BigEndian.PutUint16(out[2:], flags|flagTC)
		clear(out[6:10])
		out = f.appendOPT(out[:questionEnd])
	case actionDrop:
		out = out[:0]
	}
	index := r.Zone.Index
	f.counts.Zones[index].Count(f.Type, false, f.Client.Is6(), f.edns.do, len(packet), len(out), rcode)
	if f.untimed[index]++; f.untimed[index] == 1 {
		f.asked = append(f.asked, index)
	}
	return out, true
}

// parse accepts one question of class IN for an ordinary type, with at most an OPT record.
func (f *Fast) parse(packet []byte) bool {
	const oneQuestion = 1 << 48
	if len(packet) < zone.HeaderSize || binary.BigEndian.Uint16(packet[2:])&(flagQR|maskOpcode) != 0 {
		return false
	}
	counts, rest := binary.BigEndian.Uint64(packet[4:]), packet[zone.HeaderSize:]
	end := nameEnd(rest)
	if counts&^1 != oneQuestion || end == 0 || len(rest) < end+4 || binary.BigEndian.Uint16(rest[end+2:]) != dns.ClassINET {
		return false
	}
	f.Name, f.Type, rest = zone.Lower(f.nameBuffer[:], rest[:end]), binary.BigEndian.Uint16(rest[end:]), rest[end+4:]
	if f.Type == dns.TypeOPT || f.Type >= dns.TypeTKEY && f.Type <= dns.TypeANY {
		return false
	}
	if counts == oneQuestion {
		f.Subnet, f.edns = netip.Prefix{}, edns{}
		return len(rest) == 0
	}
	return len(rest) >= optHeaderSize && rest[0] == 0 && binary.BigEndian.Uint16(rest[1:]) == dns.TypeOPT &&
		len(rest) == optHeaderSize+int(binary.BigEndian.Uint16(rest[9:])) && f.parseOPT(rest[1:]) && f.edns.version == 0
}

func (f *Fast) optSize() int {
	if !f.edns.present {
		return 0
	}
	size := optHeaderSize
	if f.edns.subnet != nil {
		size += 4 + len(f.edns.subnet)
	}
	if f.edns.cookie != nil {
		size += 4 + cookieSize
	}
	return size
}

func (f *Fast) appendOPT(out []byte) []byte {
	if !f.edns.present {
		return out
	}
	var do byte
	if f.edns.do {
		if do = flagDO >> 8; f.server.echoesCO(&f.query, f.result.Zone) {
			do |= flagCO >> 8
		}
	}
	out = append(out, 0, 0, byte(dns.TypeOPT), MaxUDPSize>>8, MaxUDPSize&0xFF, 0, 0, do, 0, 0, byte(f.optSize()-optHeaderSize))
	if f.edns.subnet != nil {
		out = f.edns.appendSubnet(append(out, 0, dns.EDNS0SUBNET, 0, byte(len(f.edns.subnet))), f.result.Scope)
	}
	if f.edns.cookie != nil {
		out = f.server.cookies.appendCookie(append(out, 0, dns.EDNS0COOKIE, 0, cookieSize), &f.query)
	}
	return out
}
