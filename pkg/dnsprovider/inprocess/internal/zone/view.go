package zone

import (
	"iter"
	"slices"

	"github.com/miekg/dns"
)

// view reads one version of a zone from the live tables, without a lock, and undoes what has changed
// since. So a transfer copies nothing, and holds up no Set.
type view struct {
	version
	zone *Zone
	// before holds, by table and shard, the version's node for each key that has changed, up to version.last.
	before [2][1 << shardBits]map[string]*node
}

func (v *view) table(id tableID) *table {
	if id == stemTable {
		return v.zone.store.stems
	}
	return v.zone.store.names
}

// catchUp must follow each read of a table. A change is recorded before it is made, so it then
// knows of every change that the read may have seen.
func (v *view) catchUp() {
	for c := v.last.next.Load(); c != nil; v.last, c = c, c.next.Load() {
		before := &v.before[c.table][shardOf(v.table(c.table).hash(c.key))]
		if *before == nil {
			*before = map[string]*node{}
		}
		if _, seen := (*before)[c.key]; !seen {
			(*before)[c.key] = c.old
		}
	}
}

func (v *view) get(id tableID, key string) *node {
	hash := v.table(id).hash(key)
	_, n := probe(v.table(id), hash, key)
	v.catchUp()
	if old, changed := v.before[id][shardOf(hash)][key]; changed {
		return old
	}
	return n
}

// published yields each node of a table that has records or is reserved, once.
func (v *view) published(id tableID) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		var nodes []*node
		for shard := range 1 << shardBits {
			nodes = nodes[:0]
			// A name that leaves and comes back may be seen twice, but then it has changed.
			for n := range v.table(id).inShard(shard) {
				if id == stemTable || n.zone() == v.zone.Index {
					nodes = append(nodes, n)
				}
			}
			v.catchUp()
			before := v.before[id][shard]
			nodes = slices.DeleteFunc(nodes, func(n *node) bool { _, changed := before[n.name()]; return changed })
			for _, old := range before {
				nodes = append(nodes, old)
			}
			for _, n := range nodes {
				if n.isPublished() && !yield(n) {
					return
				}
			}
		}
	}
}

// places returns those that lie in the zone, by their base.
func (v *view) places() map[string]*place {
	places := map[string]*place{}
	if v.layout != nil {
		for base, at := range v.layout.places {
			if at.zone == v.zone {
				places[base] = at
			}
		}
	}
	return places
}

// all yields every record but the SOA. The slices are reused.
func (v *view) all(yield func([]dns.RR) bool) {
	if !yield(v.fixedRecords()) {
		return
	}
	var records []dns.RR
	for n := range v.published(nameTable) {
		if records = v.appendRecords(records[:0], n.name(), n, nil); !yield(records) {
			return
		}
	}
	places := v.places()
	if len(places) == 0 {
		return
	}
	for stem := range v.published(stemTable) {
		records = records[:0]
		for base, at := range places {
			if name := stem.name() + base; at.fits(len(stem.name())) && !v.get(nameTable, name).isPublished() {
				records = v.appendRecords(records, name, stem, at)
			}
		}
		if !yield(records) {
			return
		}
	}
}

// fixedRecords returns what the options and the file give the zone.
func (v *view) fixedRecords() []dns.RR {
	records := slices.Clone(v.delegations)
	for _, group := range []map[string][]dns.RR{v.file.Names, v.file.Glue} {
		for _, set := range group {
			records = append(records, set...)
		}
	}
	return records
}

// recordsAt returns what publications give a name of the zone.
func (v *view) recordsAt(name string) []dns.RR {
	if n := v.get(nameTable, name); n.isPublished() {
		return v.appendRecords(nil, name, n, nil)
	}
	if stem, at := cut(v.layout, name, 2); at != nil && at.zone == v.zone {
		return v.appendRecords(nil, name, v.get(stemTable, stem), at)
	}
	return nil
}

func (v *view) appendRecords(records []dns.RR, name string, n *node, at *place) []dns.RR {
	// A secondary would answer from the wildcard for a name that has no record at all.
	if n.isReserved() && v.file.nodes[name] == nil && v.underWildcard(name) {
		header := recordHeader(TextName(name), dns.TypeTXT, v.zone.soa.Minttl)
		return append(records, &dns.TXT{Hdr: header, Txt: []string{"feddns: this name has no address now"}})
	}
	return appendPlainFormAt(records, n, at)
}

func (v *view) underWildcard(name string) bool {
	for above := parentName(name); v.zone.store.wildcards.Load() && len(above) >= len(v.zone.name); above = parentName(above) {
		if wildcard := wildcardLabel + above; wildcard != name && v.get(nameTable, wildcard) != nil {
			return true
		}
	}
	return false
}

// appendPlainFormAt is appendPlainForm, also for a stem's node and one place.
func appendPlainFormAt(records []dns.RR, n *node, at *place) []dns.RR {
	if at == nil || !n.hasRecords() {
		return appendPlainForm(records, n)
	}
	owner := TextName(n.name() + at.base)
	if v4, v6 := n.local(at); v4 != "" || v6 != "" {
		return appendUnpacked(records, owner, v4+v6)
	}
	return append(records, linkRecord(owner, link{n, at.region}))
}
