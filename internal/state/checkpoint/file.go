package checkpoint

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"feddns.io/feddns/internal/state/atomicfile"
	"feddns.io/feddns/pkg/endpoints"
)

const (
	// appendFrom is the size from which changes are appended, since replacing the file takes too long.
	appendFrom = 4 << 20
	// appendFor bounds how far the first release, which reads no appended changes, can be behind.
	appendFor = 10 * time.Minute
)

// file writes the checkpoint, whole or by its changes. Only note may be called concurrently.
type file struct {
	path   string
	source *endpoints.Map
	// whole and appended are sizes in bytes. Both are zero unless the last write succeeded.
	whole, appended int64
	replaced        time.Time

	mu      sync.Mutex
	changed map[endpoints.Key]bool
}

func (f *file) note(key endpoints.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = map[endpoints.Key]bool{}
	}
	f.changed[key] = true
}

func (f *file) takeChanged() []endpoints.Key {
	f.mu.Lock()
	defer f.mu.Unlock()
	keys := slices.Collect(maps.Keys(f.changed))
	f.changed = nil
	return keys
}

func (f *file) update(held []endpoints.Service) error {
	// The map tells nobody when a hold ends, so the next write looks at these again.
	defer func() {
		for _, s := range held {
			f.note(s.Key)
		}
	}()
	if f.whole >= appendFrom && f.appended < f.whole/4 && time.Since(f.replaced) < appendFor && f.append(held) == nil {
		return nil
	}
	return f.replace(held)
}

func (f *file) append(held []endpoints.Service) error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	w := &counter{Writer: out}
	err = f.source.AppendCheckpoint(w, f.takeChanged, held...)
	f.appended += w.bytes
	return errors.Join(err, out.Sync(), out.Close())
}

func (f *file) replace(held []endpoints.Service) error {
	f.whole, f.appended, f.replaced = 0, 0, time.Now()
	f.takeChanged()
	var w counter
	err := atomicfile.Replace(f.path, f.path+".new", func(out io.Writer) error {
		w.Writer = out
		return f.source.WriteCheckpoint(&w, held...)
	})
	if err == nil {
		err = atomicfile.Sync(filepath.Dir(f.path))
	}
	if err == nil {
		f.whole = w.bytes
	}
	return err
}

type counter struct {
	io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.bytes += int64(n)
	return n, err
}
