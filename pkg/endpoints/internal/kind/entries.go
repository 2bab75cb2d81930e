package kind

import (
	"encoding/binary"
	"iter"
	"slices"

	"feddns.io/feddns/pkg/endpoints"
)

// entry is what one entry of the map is made from. Either part may be missing.
type entry struct {
	service *service
	slices  []filedSlice
}

// filedSlice is a slice and its object's name.
type filedSlice struct {
	name string
	*slice
}

func (e entry) published() bool { return e.service != nil && e.service.published != nil }

func (e entry) aliases() int {
	if !e.published() || e.service.published.settings == nil {
		return 0
	}
	return len(e.service.published.settings.Aliases)
}

// entries has one for every Service of a cluster. Most are kept as one string, which takes a quarter
// of the memory and leaves the garbage collector nothing to follow.
type entries struct {
	// Each key is a part of its value's packed.
	stored map[string]storedEntry
	// last is the entry of lastKey. A change looks at one entry many times.
	lastKey endpoints.Key
	last    entry
}

type storedEntry struct {
	// packed has the namespace and name. Unless whole is set, it goes on with a byte of flags, four
	// fields for a published Service, and three for each slice.
	packed fields
	whole  *entry
}

const (
	hasServiceBit = 1 << iota
	externalBit
	publishedBit
	directBit
)

// mostPackedSlices keeps the cost of a change in proportion to the slice that has changed.
const mostPackedSlices = 4

func (t *entries) find(key endpoints.Key) storedEntry {
	return t.stored[string(appendFields(make([]byte, 0, 128), key.Namespace, key.Name))]
}

// get returns an entry whose list of slices a later edit may change.
func (t *entries) get(key endpoints.Key) entry {
	if key != t.lastKey {
		t.lastKey, t.last = key, t.find(key).unpack()
	}
	return t.last
}

func (t *entries) set(key endpoints.Key, e entry) {
	t.lastKey, t.last = key, e
	packed := appendFields(make([]byte, 0, 256), key.Namespace, key.Name)
	keyEnd := len(packed)
	var stored storedEntry
	switch {
	case e.service == nil && len(e.slices) == 0:
		delete(t.stored, string(packed))
		return
	case e.isPackable():
		stored.packed = fields(e.appendTo(packed))
	default:
		stored = storedEntry{fields(packed), new(e)}
	}
	t.stored[string(stored.packed[:keyEnd])] = stored
}

// keys yields those of the entries that have all of the flags, in one namespace or with "" in all.
func (t *entries) keys(namespace string, flags byte) iter.Seq[endpoints.Key] {
	return func(yield func(endpoints.Key) bool) {
		for _, stored := range t.stored {
			rest := stored.packed
			key := endpoints.Key{Namespace: rest.next(), Name: rest.next()}
			if (namespace == "" || key.Namespace == namespace) && stored.flags()&flags == flags && !yield(key) {
				return
			}
		}
	}
}

func (e entry) isPackable() bool {
	return len(e.slices) <= mostPackedSlices && (e.service == nil || e.service.door == nil) &&
		(!e.published() || e.service.published.settings == nil && e.service.published.rest == nil)
}

func (e entry) flags() (flags byte) {
	if e.service == nil {
		return 0
	}
	if flags = hasServiceBit; e.service.external {
		flags |= externalBit
	}
	if e.published() {
		flags |= publishedBit
	}
	if e.published() && e.service.published.direct {
		flags |= directBit
	}
	return flags
}

func (e entry) appendTo(packed []byte) []byte {
	packed = append(packed, e.flags())
	if e.published() {
		d := e.service.published
		created := binary.AppendVarint(make([]byte, 0, binary.MaxVarintLen64), d.createdAt)
		packed = appendFields(packed, string(created), string(d.ips), string(d.hostnames), string(d.ports))
	}
	for _, s := range e.slices {
		packed = appendFields(packed, s.name, string(s.endpoints), string(s.ports))
	}
	return packed
}

// body returns the Service's name, and what follows it.
func (s storedEntry) body() (name string, rest fields) {
	rest = s.packed
	_, name = rest.next(), rest.next()
	return name, rest
}

func (s storedEntry) flags() byte {
	if s.whole != nil {
		return s.whole.flags()
	}
	_, rest := s.body()
	return rest[0]
}

func (s storedEntry) unpack() (e entry) {
	if s.whole != nil {
		return *s.whole
	} else if s.packed == "" {
		return e
	}
	name, rest := s.body()
	flags, rest := rest[0], rest[1:]
	if flags&hasServiceBit != 0 {
		e.service = &service{external: flags&externalBit != 0}
	}
	if flags&publishedBit != 0 {
		created, _ := binary.Varint([]byte(rest.next()))
		e.service.published = &declared{
			createdAt: created, direct: flags&directBit != 0,
			ips: endpointList(rest.next()), hostnames: hostnameList(rest.next()), ports: portList(rest.next()),
		}
	}
	for rest != "" {
		e.slices = append(e.slices, filedSlice{rest.next(), &slice{service: name, endpoints: endpointList(rest.next()), ports: portList(rest.next())}})
	}
	return e
}

// work estimates what it takes to tell the map of the entry, in units of one endpoint or alias.
func (s storedEntry) work(formerAliases int) int {
	const ofAnyEntry = 10
	if s.whole == nil {
		const otherFields = 50
		return ofAnyEntry + formerAliases + max(0, len(s.packed)-otherFields)/ipv4Size
	}
	work := ofAnyEntry + max(s.whole.aliases(), formerAliases)
	for _, filed := range s.whole.slices {
		work += filed.endpoints.size()
	}
	return work
}

// slice returns the slice of that name, or nil.
func (e entry) slice(name string) *slice {
	if i := slices.IndexFunc(e.slices, func(s filedSlice) bool { return s.name == name }); i >= 0 {
		return e.slices[i].slice
	}
	return nil
}
