package kind

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
)

// index files a cluster's digests by what they bear on, and notes what has changed. A kind that
// needs a new way to look digests up adds it here.
type index struct {
	entries entries
	// subsets and assumedSlices count only for a Service that has no slice. A dump of a cluster holds
	// both slices and Endpoints, and an edit to the one must not be outvoted by the other.
	subsets, assumedSlices map[endpoints.Key]*slice
	// pairings has every Service and ServiceExport, if the latter are read.
	pairings map[endpoints.Key]pairing
	// facts counts the objects that state each fact.
	facts map[clusterFact]int

	// claimants are the objects that claim hosts. The three below hold their claims, by what each bears on.
	claimants map[ref]*claimant
	hosts     map[endpoints.Key][]*claim
	byBackend groups[endpoints.Key, *claim, bool]
	byAddress groups[address, *claim, bool]
	doors     groups[address, endpoints.Key, *door]
	// filed are the objects that claimants refer to, and readers the claimants that looked for them.
	filed   groups[ref, endpoints.Key, Digest]
	readers groups[ref, *claimant, bool]
	// states are those of the Services that hosts have asked about.
	states map[endpoints.Key]state
	// unread are the kinds of which some objects may be unseen.
	unread map[string]bool
	scope

	// unresolved and restated are the claimants and states that are out of date.
	unresolved                     map[*claimant]bool
	restated                       map[endpoints.Key]bool
	changed                        map[endpoints.Key]bool
	placesChanged, findingsChanged bool
	// synced says that the map has had a first listing, before which no Service needs marking as changed.
	synced bool
}

func newIndex() index {
	return index{
		entries: entries{stored: map[string]storedEntry{}}, subsets: map[endpoints.Key]*slice{}, pairings: map[endpoints.Key]pairing{},
		facts: map[clusterFact]int{}, changed: map[endpoints.Key]bool{},
		claimants: map[ref]*claimant{}, hosts: map[endpoints.Key][]*claim{},
		byBackend: groups[endpoints.Key, *claim, bool]{}, byAddress: groups[address, *claim, bool]{},
		doors: groups[address, endpoints.Key, *door]{},
		filed: groups[ref, endpoints.Key, Digest]{}, readers: groups[ref, *claimant, bool]{},
		states: map[endpoints.Key]state{}, unread: map[string]bool{},
		unresolved: map[*claimant]bool{}, restated: map[endpoints.Key]bool{},
	}
}

func (x *index) edit(key endpoints.Key, change func(*entry)) {
	x.touch(key)
	e := x.entries.get(key)
	change(&e)
	x.entries.set(key, e)
	x.touch(key)
}

// touch marks an entry as changed, for whatever follows it.
func (x *index) touch(key endpoints.Key) {
	if x.synced && x.entries.get(key).published() {
		x.changed[key] = true
	}
	if _, followed := x.states[key]; followed {
		x.restated[key] = true
	}
}

// markRead says that all objects of a kind are seen, so what is missing does not exist.
func (x *index) markRead(kind string) {
	if x.unread[kind] {
		delete(x.unread, kind)
		for _, c := range x.claimants {
			x.unresolved[c] = true
		}
	}
}

// snapshot returns an entry that later edits leave alone.
func (x *index) snapshot(key endpoints.Key) entry {
	e := x.entries.get(key)
	if other := cmp.Or(x.subsets[key], x.assumedSlices[key]); other != nil && len(e.slices) == 0 {
		return entry{e.service, []filedSlice{{slice: other}}}
	}
	return entry{e.service, slices.Clone(e.slices)}
}

// clusterFact is the digest of an object that bears on the cluster itself, and on no entry.
// Either part may be zero.
type clusterFact struct {
	place   endpoints.Place
	finding problem.Problem
}

func (f clusterFact) addTo(x *index, _ endpoints.Key) {
	if x.facts[f]++; x.facts[f] == 1 {
		f.mark(x)
	}
}

func (f clusterFact) removeFrom(x *index, _ endpoints.Key) {
	if x.facts[f]--; x.facts[f] == 0 {
		delete(x.facts, f)
		f.mark(x)
	}
}

func (x *index) addFindings(findings []problem.Problem) {
	for _, finding := range findings {
		clusterFact{finding: finding}.addTo(x, endpoints.Key{})
	}
}

func (x *index) removeFindings(findings []problem.Problem) {
	for _, finding := range findings {
		clusterFact{finding: finding}.removeFrom(x, endpoints.Key{})
	}
}

func (f clusterFact) mark(x *index) {
	x.placesChanged = x.placesChanged || f.place != endpoints.Place{}
	x.findingsChanged = x.findingsChanged || f.finding != problem.Problem{}
}

func (x *index) places() []endpoints.Place {
	places := map[endpoints.Place]bool{}
	for f := range x.facts {
		places[f.place] = true
	}
	delete(places, endpoints.Place{})
	return slices.SortedFunc(maps.Keys(places), endpoints.Place.Compare)
}

// find returns the digest of a Service, or of a slice that is named after its Service, or else nil.
func (x *index) find(id ID) Digest {
	switch id.Resource.Kind {
	case serviceKind:
		if s := x.entries.get(id.Key).service; s != nil {
			return s
		}
	case sliceKind:
		if s := x.entries.get(likelyOwner(id.Key)).slice(id.Key.Name); s != nil {
			return s
		}
	}
	return nil
}

// findable yields the keys of a resource's objects that are in the entries, in one namespace or with "" in all.
func (x *index) findable(resource *Resource, namespace string) iter.Seq[endpoints.Key] {
	if resource.Kind == serviceKind {
		return x.entries.keys(namespace, hasServiceBit)
	}
	return func(yield func(endpoints.Key) bool) {
		if resource.Kind != sliceKind {
			return
		}
		for owner := range x.entries.keys(namespace, 0) {
			for _, s := range x.entries.get(owner).slices {
				if !yield(endpoints.Key{Namespace: owner.Namespace, Name: s.name}) {
					return
				}
			}
		}
	}
}
