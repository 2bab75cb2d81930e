package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

// expire removes what is older than the retention, a few times in each such period. The answer
// that held at its start stays, however old it is.
func (s *Store) expire(now time.Time) (err error) {
	if now.Sub(s.expired) < min(s.Retention/20, time.Hour) {
		return nil
	}
	s.expired = now
	cutoff := now.Add(-s.Retention)
	s.coverage.Gaps = slices.DeleteFunc(s.coverage.Gaps, func(g Gap) bool { return g.Until.Before(cutoff) })
	for _, h := range s.series {
		s.claims.forgetBefore(h.id, cutoff)
		err = cmp.Or(err, s.trim(h, cutoff))
	}
	return err
}

// trim removes the answers that were replaced before cutoff, and a service that was gone by then.
func (s *Store) trim(h *series, cutoff time.Time) error {
	for len(h.segments) > 1 && h.segments[1].first.Before(cutoff) {
		if err := s.dropOldest(h); err != nil {
			return err
		}
	}
	seg := h.segments[0]
	if !seg.first.Before(cutoff) || seg.trimAt.After(cutoff) {
		return nil
	}
	c, err := s.read(h, seg, cutoff)
	if err != nil {
		return err
	}
	kept := c.answers
	for len(kept) > 1 && kept[1].At.Before(cutoff) {
		kept = kept[1:]
	}
	first := kept[0]
	switch {
	case len(kept) > 1:
		seg.trimAt = kept[1].At
	case !first.At.Before(cutoff):
		seg.trimAt = first.At
	case !first.Exists():
		return s.dropOldest(h)
	default:
		seg.trimAt = never()
	}
	if first.Found = true; !first.At.After(seg.first) {
		return nil
	}
	if seg == h.last() {
		h.tail = nil
	}
	return s.rewrite(h, seg, encode(kept))
}

// evict keeps the history within its size, and within a quarter of the disk. The last answers of
// the names that still exist go only when nothing else is left.
func (s *Store) evict() error {
	limit := s.MaxSize
	if total, _, err := s.space(s.Dir); err == nil && total > 0 {
		limit = min(limit, total/4)
	}
	if s.size <= limit {
		return nil
	}
	s.coverage.Evicted = time.Now().UTC()
	// A margin spares the next writes this work.
	err := s.evictDownTo(limit-limit/50, s.spare, s.shrink)
	if err == nil {
		err = s.evictDownTo(limit, func(h *series) int64 { return h.size }, s.dropOldest)
	}
	if err != nil {
		return errors.Join(errors.New("the history is over its size"), err)
	}
	return nil
}

// spare returns how much of a service's history can go without its present answer.
func (s *Store) spare(h *series) int64 {
	// After a restart, a service that has not been noted yet may still exist.
	if h.exists || !h.isNoted() && !h.reaped {
		return max(0, h.size-max(blockSize, h.least))
	}
	return h.size
}

// evictDownTo has the namespace with the most to give pay, from its service with the most.
func (s *Store) evictDownTo(limit int64, toGive func(*series) int64, take func(*series) error) error {
	if s.size <= limit {
		return nil
	}
	leastFirst := func(x, y *series) int {
		return cmp.Or(cmp.Compare(toGive(x), toGive(y)), y.last().modified.Compare(x.last().modified))
	}
	sizes, members := map[string]int64{}, map[string][]*series{}
	for _, h := range s.series {
		if toGive(h) > 0 {
			sizes[h.namespace()] += toGive(h)
			members[h.namespace()] = append(members[h.namespace()], h)
		}
	}
	for _, group := range members {
		slices.SortFunc(group, leastFirst)
	}
	smallestFirst := func(x, y string) int { return cmp.Or(cmp.Compare(sizes[x], sizes[y]), cmp.Compare(y, x)) }
	for namespaces := slices.SortedFunc(maps.Keys(sizes), smallestFirst); s.size > limit && len(namespaces) > 0; {
		namespace := namespaces[len(namespaces)-1]
		group := members[namespace]
		h := group[len(group)-1]
		before := toGive(h)
		if err := take(h); err != nil {
			return err
		}
		sizes[namespace] -= before - toGive(h)
		members[namespace] = settleLast(group, toGive(h) > 0, leastFirst)
		namespaces = settleLast(namespaces, sizes[namespace] > 0, smallestFirst)
	}
	return nil
}

// settleLast moves the last item of a sorted list to its new place, or drops it.
func settleLast[T any](items []T, stays bool, compare func(T, T) int) []T {
	item, rest := items[len(items)-1], items[:len(items)-1]
	if !stays {
		return rest
	}
	i, _ := slices.BinarySearchFunc(rest, item, compare)
	return slices.Insert(rest, i, item)
}

// shrink drops a service's oldest file, else the older half of its only one, else all of a service that is gone.
func (s *Store) shrink(h *series) error {
	seg := h.segments[0]
	if len(h.segments) > 1 || h.size <= blockSize {
		return s.dropOldest(h)
	}
	c, err := s.read(h, seg, time.Time{})
	if err != nil {
		return err
	}
	if len(c.answers) < 2 {
		if h.least = h.size; s.spare(h) > 0 {
			return s.dropOldest(h)
		}
		return nil
	}
	kept := c.answers[len(c.answers)/2:]
	kept[0].Found, h.tail, seg.trimAt = true, nil, time.Time{}
	s.claims.forgetBefore(h.id, kept[0].At)
	return s.rewrite(h, seg, encode(kept))
}
