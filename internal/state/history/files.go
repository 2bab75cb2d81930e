package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"feddns.io/feddns/internal/state/atomicfile"
)

const (
	extension = ".jsonl.gz"
	// blockSize is what the smallest file costs.
	blockSize   = 4096
	damagedDir  = "damaged"
	damagedKept = 16
)

// segment is one file of a service's history. It begins with the last answer of the one before, so
// it can be read alone.
type segment struct {
	// first is when it begins, and modified no earlier than its last change.
	first, modified time.Time
	size            int64
	// trimAt is the time of its second answer, before which it has nothing to lose. Zero is not known.
	trimAt time.Time
}

// idOf returns the start of a service's file names. It begins with the namespace, and fits any file system.
func idOf(service string) string {
	part := func(text string) string {
		text = strings.ReplaceAll(url.QueryEscape(text), "_", "-")
		return text[:min(len(text), 80)]
	}
	namespace, name, _ := strings.Cut(service, "/")
	sum := sha256.Sum256([]byte(service))
	return fmt.Sprintf("%s_%s_%x", part(namespace), part(name), sum[:8])
}

func (s *Store) path(h *series, seg *segment) string {
	return fmt.Sprintf("%s/%s_%019d%s", s.dir, h.id, seg.first.UnixNano(), extension)
}

// list finds the files, and reads none. Their names sort by time.
func (s *Store) list(wholeUpTo time.Time) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		stem, ours := strings.CutSuffix(entry.Name(), extension)
		split := strings.LastIndex(stem, "_")
		first, badTime := strconv.ParseInt(stem[split+1:], 10, 64)
		switch info, err := entry.Info(); {
		case !ours || split <= 0 || badTime != nil || err != nil:
		case info.Size() == 0 && !time.Unix(0, first).Before(wholeUpTo):
			// A crash came before its first write, and that crash's gap covers it.
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		default:
			// The file system's clock is coarse.
			seg := &segment{first: time.Unix(0, first).UTC(), modified: info.ModTime().Add(2 * time.Second)}
			h := s.seriesOf(stem[:split])
			h.segments = append(h.segments, seg)
			s.resize(h, seg, info.Size())
		}
	}
	return nil
}

func (s *Store) resize(h *series, seg *segment, size int64) {
	blocks := func(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }
	grown := blocks(size) - blocks(seg.size)
	seg.size, h.size, s.size = size, h.size+grown, s.size+grown
}

// contents are what a file holds.
type contents struct {
	text    []byte
	members int
	// answers begin with the last one before the time that was asked for.
	answers []*Answer
}

// read sets a damaged file aside, and puts in its place what could be saved, followed by a gap.
// An error says that this failed. The contents are valid even then.
func (s *Store) read(h *series, seg *segment, since time.Time) (c contents, err error) {
	path := s.path(h, seg)
	packed, err := os.ReadFile(path)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return contents{answers: []*Answer{{At: seg.first, Gap: Disk}}}, err
	}
	if err == nil {
		c.text, c.members, err = s.codec.expand(packed)
	}
	if err == nil {
		if c.answers, err = decode(c.text, since); err == nil {
			return c, nil
		}
	}
	cause := err
	// Whatever decodes is worth keeping.
	c.answers, _ = decode(c.text, time.Time{})
	gap := &Answer{At: seg.first, Gap: Damaged}
	if len(c.answers) > 0 {
		gap.At = c.answers[len(c.answers)-1].At.Add(1)
	}
	c.answers = append(c.answers, gap)
	c.text, c.members = encode(c.answers), 1
	if seg == h.last() {
		if h.tail = nil; h.isNoted() {
			s.NoteAgain(h.key)
		}
	}
	if err := s.checkRoom(); err != nil {
		return c, err
	}
	s.setAside(path, cause)
	return c, s.rewrite(h, seg, c.text)
}

func (s *Store) setAside(path string, cause error) {
	dir := filepath.Join(s.dir, damagedDir)
	aside := filepath.Join(dir, fmt.Sprintf("%d_%s", time.Now().UnixNano(), filepath.Base(path)))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Rename(path, aside)); err != nil {
		cause, aside = errors.Join(cause, err), ""
	}
	s.Logger.Warn("a history file is damaged; the rest of the history is kept", "file", path, "cause", cause, "set_aside_as", aside)
	// These are only for a look by hand, so a failure to remove one costs nothing but its space.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:max(0, len(entries)-damagedKept)] {
		_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
	}
}

func (s *Store) rewrite(h *series, seg *segment, text []byte) error {
	packed, write := s.codec.compress(text), s.replace
	if len(h.segments) == 0 {
		write = create
	}
	if err := write(s.path(h, seg), packed); err != nil {
		return err
	}
	s.resize(h, seg, int64(len(packed)))
	return nil
}

// create writes a name's first file. It needs no draft, which would double the cost of a large fleet's first answers.
func create(path string, data []byte) error {
	err := os.WriteFile(path, data, 0o600)
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// replace writes a file in one step. A power cut leaves the old one or the new.
func (s *Store) replace(path string, data []byte) error {
	return atomicfile.Replace(path, filepath.Join(s.dir, "draft"), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (s *Store) extend(h *series, seg *segment, text []byte) error {
	file, err := os.OpenFile(s.path(h, seg), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	packed := s.codec.compress(text)
	if _, err = file.Write(packed); err != nil {
		err = errors.Join(err, file.Truncate(seg.size))
	}
	if err = errors.Join(err, file.Close()); err == nil {
		s.resize(h, seg, seg.size+int64(len(packed)))
	}
	return err
}

// dropOldest removes a service's first file.
func (s *Store) dropOldest(h *series) error {
	if err := os.Remove(s.path(h, h.segments[0])); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.resize(h, h.segments[0], 0)
	if h.segments = slices.Delete(h.segments, 0, 1); len(h.segments) == 0 {
		delete(s.series, h.id)
		s.claims.forget(h.id)
	}
	return nil
}

// diskSpace returns the size of the disk that holds dir, and how much of it is free.
func diskSpace(dir string) (total, free int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(dir, &stat)
	bytes := func(blocks uint64) int64 { return int64(min(blocks*uint64(stat.Bsize), 1<<62)) }
	return bytes(stat.Blocks), bytes(stat.Bavail), err
}
