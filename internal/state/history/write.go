package history

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

const (
	// segmentText bounds what one look-up has to decode.
	segmentText = 256 << 10
	// mostMembers is how many writes a file takes before they are compressed as one.
	mostMembers = 16
	// reserve is kept free beside the room for the checkpoint.
	reserve = 4 << 20
)

// series is one service's history.
type series struct {
	id string
	// segments are oldest first, and size is what they take on disk.
	segments []*segment
	size     int64
	// least is what its last answer alone was found to take, or zero.
	least int64
	// tail is nil until the last file has been read.
	tail *tail
	// key is zero until this run has had an answer.
	key    endpoints.Key
	exists bool
	reaped bool
}

// tail is what an append needs to know of the last file.
type tail struct {
	// packed is its last answer, and the one before if that is a gap. Decoded, the answers of all
	// services would take more memory than the rest of feddns.
	packed        []byte
	text, members int
}

func (s *Store) seriesOf(id string) *series {
	if s.series[id] == nil {
		s.series[id] = &series{id: id}
	}
	return s.series[id]
}

func (h *series) last() *segment {
	if len(h.segments) == 0 {
		return nil
	}
	return h.segments[len(h.segments)-1]
}

func (h *series) isNoted() bool { return h.key != endpoints.Key{} }

func (h *series) namespace() string {
	namespace, _, _ := strings.Cut(h.id, "_")
	return namespace
}

// flush writes what waits, and lets queries pass. What cannot be written waits on.
func (s *Store) flush() error {
	return s.flushWith(func() (err error) {
		for len(s.writing) > 0 {
			for key := range s.writing {
				err = cmp.Or(err, s.write(key))
				select {
				case query := <-s.queries:
					query()
				default:
				}
			}
		}
		s.writing = nil
		return err
	})
}

// flushFor writes what a query may read. The rest can take long after a large fleet's start.
func (s *Store) flushFor(ctx context.Context, q Query) error {
	return s.flushWith(func() (err error) {
		for key, notes := range s.writing {
			if ctx.Err() == nil && (q.selectsAll() || slices.Contains(q.Services, key.String()) ||
				slices.ContainsFunc(notes, func(n note) bool { return n.claims }) ||
				len(s.claims.byService) > 0 && s.claims.byService[idOf(key.String())] != nil) {
				err = cmp.Or(err, s.write(key))
			}
		}
		return err
	})
}

func (s *Store) write(key endpoints.Key) error {
	notes, h := s.writing[key], s.seriesOf(idOf(key.String()))
	delete(s.writing, key)
	err := s.append(h, notes)
	if err != nil {
		s.queue.putBack(key, notes)
		h.tail = nil
	} else if slices.ContainsFunc(notes, func(n note) bool { return n.answer != nil }) {
		h.key = key
	}
	if h.rest(); len(h.segments) == 0 {
		delete(s.series, h.id)
	}
	return err
}

// flushWith takes the queue's notes, and does what must come before and after writing some.
func (s *Store) flushWith(writeNotes func() error) error {
	if err := s.open(); err != nil {
		return err
	}
	if err := s.checkRoom(); err != nil {
		return err
	}
	if taken := s.queue.take(); len(s.writing) == 0 {
		s.writing = taken
	} else {
		for key, notes := range taken {
			s.writing[key] = append(s.writing[key], notes...)
		}
	}
	err := cmp.Or(s.savePlaces(), writeNotes())
	return cmp.Or(s.evict(), err)
}

// checkRoom keeps room for a second checkpoint, twice the size of the present one.
func (s *Store) checkRoom() error {
	needed := int64(reserve)
	if info, err := os.Stat(s.Checkpoint); err == nil {
		needed += 2 * info.Size()
	}
	// A file system that does not tell is left to fail the write.
	if total, free, err := s.space(s.Dir); err == nil && total > 0 && free < needed {
		return fmt.Errorf("the disk of --state-dir has %d KiB free, and %d KiB are kept for the checkpoint: free some space", free>>10, needed>>10)
	}
	s.sizeAtCheck = s.size
	return nil
}

// lastAnswers returns a service's last answer, after the last known one if it is a gap.
func (s *Store) lastAnswers(h *series) ([]*Answer, error) {
	switch {
	case len(h.segments) == 0:
		h.tail = &tail{}
		return nil, nil
	case h.tail != nil && h.tail.packed != nil:
		text, _, _ := s.codec.expand(h.tail.packed)
		return decode(text, time.Time{})
	}
	c, err := s.read(h, h.last(), never())
	if err == nil {
		h.tail = &tail{text: len(c.text), members: c.members}
		s.remember(h, c.answers)
	}
	return c.answers, err
}

func never() time.Time { return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) }

// append writes the notes that say something new.
func (s *Store) append(h *series, notes []note) error {
	if s.size-s.sizeAtCheck > reserve/8 {
		if err := s.checkRoom(); err != nil {
			return err
		}
	}
	answers, err := s.lastAnswers(h)
	if err != nil {
		return err
	}
	text := s.text[:0]
	first := time.Time{}
	if len(answers) == 1 && h.tail.text > segmentText && answers[0].At.After(h.last().first) {
		carried := *answers[0]
		carried.Found = true
		text, first = appendAnswer(text, nil, &carried), carried.At
	}
	start := len(text)
	for _, n := range notes {
		var last *Answer
		if len(answers) > 0 {
			last = answers[len(answers)-1]
		}
		if n.answer == nil {
			if p := n.publication(); last != nil && last.Gap == "" && last.isNews(p) {
				last.Published, text = append(last.Published, p), appendLine(text, line{Published: &p})
			}
			continue
		}
		a := new(n.answer())
		if a.At, a.Found = n.at.UTC(), last == nil && n.starting && s.coverage.Began.Equal(s.started); a.Gap == "" {
			h.exists = a.Exists()
			s.claims.set(h.id, a.claims(), a.At)
		}
		if !a.follow(last) {
			s.discarded = *a
			continue
		}
		if text = appendAnswer(text, last, a); last == nil {
			first = a.At
		}
		if a.Gap == "" {
			answers = nil
		}
		answers = append(answers, a)
	}
	if s.text = text; len(text) == start {
		return nil
	}
	if err := s.store(h, first, text); err != nil {
		return err
	}
	h.last().modified = latest(time.Now(), answers[len(answers)-1].At)
	s.remember(h, answers)
	s.discarded = *answers[len(answers)-1]
	return nil
}

// remember keeps a service's last answers, unless they are as quickly read again. Most names of a
// large fleet have no more than that.
func (s *Store) remember(h *series, answers []*Answer) {
	if h.tail.packed = nil; h.size > blockSize {
		h.tail.packed = slices.Clone(s.codec.compress(encode(answers)))
	}
}

func (h *series) rest() {
	if h.tail != nil && h.tail.packed == nil {
		h.tail = nil
	}
}

// follow makes an answer the successor of last, which may be nil, and reports whether it adds anything.
func (a *Answer) follow(last *Answer) bool {
	if last == nil {
		return a.Exists() || a.Gap != ""
	}
	// The clock may have been set back.
	if !a.At.After(last.At) {
		a.At = last.At.Add(1)
	}
	if a.Gap != "" || last.Gap != "" {
		return a.Gap == "" || last.Gap == ""
	}
	if a.sameRecords(last) {
		a.Published = slices.Clone(last.Published)
	}
	if !a.LeadsAlike(last) {
		return true
	}
	a.Decided = cmp.Or(last.Decided, last.At)
	return !a.judgedAlike(last) || !a.Names.equal(last.Names)
}

// store adds text to the last file or, if first is set, to a new one that begins then.
func (s *Store) store(h *series, first time.Time, text []byte) (err error) {
	seg, t := h.last(), h.tail
	switch {
	case !first.IsZero():
		seg = &segment{first: first}
		if err = s.rewrite(h, seg, text); err == nil {
			h.segments, *t = append(h.segments, seg), tail{}
		}
	case t.members < mostMembers:
		err = s.extend(h, seg, text)
	default:
		var c contents
		if c, err = s.read(h, seg, never()); err == nil && h.tail == nil {
			err = fmt.Errorf("%s was damaged", s.path(h, seg))
		} else if err == nil {
			err, t.members = s.rewrite(h, seg, append(c.text, text...)), 0
		}
	}
	if err == nil {
		t.text, t.members, seg.trimAt = t.text+len(text), t.members+1, time.Time{}
		s.commit.add(func() string { return s.path(h, seg) })
	}
	return err
}

// reap ends the answers of the services that went while feddns did not run. It takes turns with queries.
func (s *Store) reap() error {
	start := time.Now()
	for _, h := range s.series {
		if h.isNoted() || h.reaped {
			continue
		}
		if time.Since(start) > turn {
			s.queue.wake.Raise()
			return nil
		}
		answers, err := s.lastAnswers(h)
		if err != nil {
			return err
		}
		if len(answers) == 1 && answers[0].Exists() {
			gone := Answer{Service: answers[0].Service, Name: answers[0].Name, State: records.Unpublished}
			if err := s.append(h, []note{{at: s.started, answer: func() Answer { return gone }}}); err != nil {
				return err
			}
		}
		h.reaped = true
		h.rest()
	}
	s.reaped = true
	return nil
}
