package zone

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/miekg/dns"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/internal/naming"
)

// One node in Store.stems stands for all of a service's names at places. Its name is the stem, and its
// target the global name's node, with which it shares its data. That goes on with the local records that
// the global name lacks, a group for each answer, where the groups begin (4 bytes), and the TTL (4).
//
// A group is where its records begin (4), the numbers of A and AAAA records and the size of the places'
// IDs (1 each), and the IDs as varints.
const (
	groupHeaderSize = 7
	maxGroupPlaces  = math.MaxUint8 / binary.MaxVarintLen32
	v4RecordSize    = recordHeaderSize + 4
	v6RecordSize    = recordHeaderSize + 16
)

// stemOf returns <service>.<namespace> in wire form, or "" if those are not two plain labels.
func stemOf(key dnsprovider.Key) string {
	if !dnsname.IsLabel(key.Name) || !dnsname.IsLabel(key.Namespace) {
		return ""
	}
	return string(rune(len(key.Name))) + key.Name + string(rune(len(key.Namespace))) + key.Namespace
}

// implyPlaces makes the node for a publication's Places. It fails if one of those names needs a node
// of its own, because a file, a zone or the publication itself mentions it.
func (b *builder) implyPlaces(l *layout, p dnsprovider.Publication) bool {
	stem := stemOf(p.Service)
	global, _ := b.node(l.spell(p.Service, dnsprovider.Place{}))
	if global == nil || l.obstructs(stem) {
		return false
	}
	for _, n := range b.byName {
		if l.stem(n.name()) == stem {
			return false
		}
	}
	if p.Places.Pending {
		b.places = newNode(stem, 0, kindPending)
		return true
	}
	data, groups := append(make([]byte, 0, 512), global.data...), make([]byte, 0, 128)
	for _, local := range p.Places.Local {
		all4, all6 := naming.SplitFamilies(local.Addresses)
		v4, v6 := packAddresses(dns.TypeA, p.Places.TTL, all4), packAddresses(dns.TypeAAAA, p.Places.TTL, all6)
		start := bytes.Index(data[:len(global.plainForm())], []byte(v4+v6))
		if start < 0 {
			start, data = len(data), append(append(data, v4...), v6...)
		}
		for places := range slices.Chunk(local.Places, maxGroupPlaces) {
			groups = append(binary.BigEndian.AppendUint32(groups, uint32(start)), byte(len(v4)/v4RecordSize), byte(len(v6)/v6RecordSize), 0)
			ids := len(groups)
			for _, place := range places {
				groups = binary.AppendUvarint(groups, uint64(b.store.placeIDs.of(place)))
			}
			groups[ids-1] = byte(len(groups) - ids)
		}
	}
	groups = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(groups, uint32(len(data))), p.Places.TTL)
	b.places = &node{data: string(append(data, groups...)), nameEnd: uint8(len(stem)), kind: kindPlaces}
	global.data = b.places.data[:len(global.data)]
	b.places.target.Store(global)
	return true
}

// spellOut returns the publication with a set for each place.
func (l *layout) spellOut(p dnsprovider.Publication) dnsprovider.Publication {
	sets := naming.AppendPlaceSets(nil, l.topology, p.Service, p.Places)
	if p.Places.Pending {
		p.Pending = slices.Clip(p.Pending)
		for _, set := range sets {
			p.Pending = append(p.Pending, set.Name)
		}
	} else {
		p.Sets = slices.Concat(p.Sets, sets)
		slices.SortStableFunc(p.Sets, func(a, b dnsprovider.RecordSet) int { return cmp.Compare(a.Level, b.Level) })
	}
	p.Places = nil
	return p
}

// local returns a service's packed addresses at a place. It has none where its name is a CNAME.
func (n *node) local(at *place) (v4, v6 string) {
	end := len(n.data) - 8
	for groups := n.data[uint32At(n.data, end):end]; groups != ""; {
		idsEnd := groupHeaderSize + int(groups[6])
		var id, shift uint32
		for _, part := range []byte(groups[groupHeaderSize:idsEnd]) {
			if id, shift = id|uint32(part&0x7F)<<shift, shift+7; part >= 0x80 {
				continue
			}
			if id == at.id {
				records, split := n.data[uint32At(groups, 0):], int(groups[4])*v4RecordSize
				return records[:split], records[split : split+int(groups[5])*v6RecordSize]
			}
			id, shift = 0, 0
		}
		groups = groups[idsEnd:]
	}
	return "", ""
}

// setPlaces replaces the node of a stem. fresh may be nil.
func (s *Store) setPlaces(stem string, fresh *node) {
	old := s.stems.get(stem)
	if old == fresh {
		return
	}
	for _, z := range s.placeZones {
		z.record(stemTable, stem, old, fresh)
		z.noteSwap(stem, old, fresh)
	}
	if fresh == nil {
		s.countStem(stem, -1)
		s.stems.remove(stem)
		return
	}
	if s.stems.put(fresh); old == nil {
		s.countStem(stem, 1)
		s.added.Add(1)
	}
}

// stemSizes counts stems by their size, shortest first. The shortest decides whether the names above
// them exist at a place, since a name that is too long for DNS does not.
type stemSizes []stemCount

type stemCount struct{ size, count int32 }

func (s stemSizes) add(size, by int32) (_ stemSizes, shortest int32) {
	i, found := slices.BinarySearchFunc(s, size, func(c stemCount, size int32) int { return cmp.Compare(c.size, size) })
	if !found {
		s = slices.Insert(s, i, stemCount{size: size})
	}
	if s[i].count += by; s[i].count == 0 {
		s = slices.Delete(s, i, i+1)
	}
	if len(s) == 0 {
		return nil, 0
	}
	return s, s[0].size
}

// countStem keeps the node of the stem's namespace, whose children is the size of its shortest stem.
func (s *Store) countStem(stem string, by int32) {
	var shortest int32
	s.allSizes, shortest = s.allSizes.add(int32(len(stem)), by)
	s.shortestStem.Store(shortest)

	n := s.stems.get(parentName(stem))
	if n == nil {
		n = newNode(parentName(stem), 0, kindEmpty)
		s.stems.put(n)
	}
	s.sizes[n], shortest = s.sizes[n].add(int32(len(stem)), by)
	if n.children.Store(shortest); shortest == 0 {
		delete(s.sizes, n)
		s.stems.remove(n.name())
	}
}

// withBarredPlaces adds to a service's notes its names at places that we may not answer for. They
// are worked out for each report, since every service has them.
func (s *Store) withBarredPlaces(key dnsprovider.Key, notes *dnsprovider.Notes) *dnsprovider.Notes {
	l := s.layout.Load()
	if l == nil || len(l.barred) == 0 || s.stems.get(stemOf(key)) == nil {
		return notes
	}
	b := &builder{store: s, byName: map[string]*node{}}
	if notes != nil {
		b.notes = &dnsprovider.Notes{Problems: slices.Clip(notes.Problems), Blocked: slices.Clip(notes.Blocked), Substitutes: notes.Substitutes}
	}
	for _, at := range l.barred {
		if name := l.spell(key, at); dnsname.CheckLength(name) == nil {
			b.add(dnsprovider.RecordSet{Name: name, Type: dnsprovider.A})
		}
	}
	return b.notes
}
