package zone

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

// Many shards keep the pause for growing one of them too short to delay a failover.
const shardBits = 8

// table maps names to nodes by open addressing. Readers take no lock; there is one writer at a
// time. sync.Map would allocate for each key that is looked up, and takes thrice the memory.
type table struct {
	seed maphash.Seed
	// shards is replaced as a whole, so that it stays together in the processor's cache.
	shards atomic.Pointer[[1 << shardBits]buckets]
	// used counts each shard's slots that have a tag.
	used [1 << shardBits]int
}

// buckets has a power of two as its length, and is never more than three quarters full.
type buckets []bucket

const bucketSize = 7

// bucket fills one cache line. A lookup waits mostly for memory, and the tags spare it other names' nodes.
type bucket struct {
	// tags has a byte of the name's hash for each slot that was ever used, from the lowest on, and else zero.
	tags atomic.Uint64
	// A node that is removed leaves nil, and its tag.
	nodes [bucketSize]atomic.Pointer[node]
}

func newTable() *table {
	t, shards := &table{seed: maphash.MakeSeed()}, new([1 << shardBits]buckets)
	for i := range shards {
		shards[i] = make(buckets, 1)
	}
	t.shards.Store(shards)
	return t
}

// A hash picks the shard by its highest bits and the bucket by its lowest. The tag lies in between.
func shardOf(hash uint64) int { return int(hash >> (64 - shardBits)) }
func tagOf(hash uint64) byte  { return max(byte(hash>>32), 1) }

// probe returns the node of a name and its slot, or nil.
func probe[Name string | []byte](t *table, hash uint64, name Name) (*atomic.Pointer[node], *node) {
	s, tag := t.shards.Load()[shardOf(hash)], tagOf(hash)
	for i := int(hash); ; i++ {
		b := &s[i&(len(s)-1)]
		for j, tags := 0, b.tags.Load(); j < bucketSize; j, tags = j+1, tags>>8 {
			if tags == 0 {
				return nil, nil
			}
			if byte(tags) != tag {
				continue
			}
			if n := b.nodes[j].Load(); n != nil && n.name() == string(name) {
				return &b.nodes[j], n
			}
		}
	}
}

func (t *table) hash(name string) uint64 { return maphash.String(t.seed, name) }

func (t *table) lookup(name []byte) *node {
	_, n := probe(t, maphash.Bytes(t.seed, name), name)
	return n
}

func (t *table) get(name string) *node {
	_, n := probe(t, t.hash(name), name)
	return n
}

// put adds a node, or replaces the one of the same name.
func (t *table) put(n *node) {
	hash := t.hash(n.name())
	if slot, old := probe(t, hash, n.name()); old != nil {
		slot.Store(n)
		return
	}
	shard := shardOf(hash)
	s := t.shards.Load()[shard]
	s.add(hash, n)
	if t.used[shard]++; 4*t.used[shard] > 3*bucketSize*len(s) {
		t.rebuild(shard)
	}
}

func (s buckets) add(hash uint64, n *node) {
	for i := int(hash); ; i++ {
		b := &s[i&(len(s)-1)]
		tags := b.tags.Load()
		if j := (bits.Len64(tags) + 7) / 8; j < bucketSize {
			b.nodes[j].Store(n)
			b.tags.Store(tags | uint64(tagOf(hash))<<(8*j))
			return
		}
	}
}

func (t *table) remove(name string) {
	if slot, old := probe(t, t.hash(name), name); old != nil {
		slot.Store(nil)
	}
}

// rebuild leaves a shard at most half full.
func (t *table) rebuild(shard int) {
	live := slices.Collect(t.inShard(shard))
	shards := *t.shards.Load()
	shards[shard] = make(buckets, 1<<bits.Len(uint(2*len(live)/bucketSize)))
	for _, n := range live {
		shards[shard].add(t.hash(n.name()), n)
	}
	t.used[shard] = len(live)
	t.shards.Store(&shards)
}

func (t *table) inShard(shard int) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		s := t.shards.Load()[shard]
		for i := range s {
			for j := range bucketSize {
				if n := s[i].nodes[j].Load(); n != nil && !yield(n) {
					return
				}
			}
		}
	}
}
