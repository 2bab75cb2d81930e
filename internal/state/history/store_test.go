package history

import (
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

var web = endpoints.Key{Namespace: "shop", Name: "web"}

// newStore returns a store that the test drives in place of Run.
func newStore(dir string) *Store {
	return New(Options{Dir: dir, Retention: time.Hour, MaxSize: 1 << 30, Logger: slog.New(slog.DiscardHandler)})
}

// note gives a service the nth address.
func (s *Store) note(key endpoints.Key, at time.Time, n int) {
	s.Note(key, at, false, func() Answer {
		name, addresses := key.Name+".example.com.", []netip.Addr{netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})}
		return Answer{
			Service: key.String(), Name: name, State: records.Healthy, Sets: []Set{{Name: name, Addresses: addresses}},
			Verdicts: []Verdict{{Cluster: "us-1", Reason: records.Eligible, Serving: true, Addresses: addresses}},
		}
	})
}

func (s *Store) of(t *testing.T, key endpoints.Key) (numbers []int, r Result) {
	t.Helper()
	s.save(false, false)
	r = s.query(t.Context(), Query{Services: []string{key.String()}})
	for _, a := range slices.Concat(r.Series...) {
		if n := -1; len(a.Sets) == 0 {
			numbers = append(numbers, n)
		} else {
			b := a.Sets[0].Addresses[0].As4()
			numbers = append(numbers, int(b[1])<<16|int(b[2])<<8|int(b[3]))
		}
	}
	return numbers, r
}

func (s *Store) want(t *testing.T, key endpoints.Key, want ...int) Result {
	t.Helper()
	got, r := s.of(t, key)
	if !slices.Equal(got, want) {
		t.Fatalf("%s has the answers %v, want %v (-1 is a gap or a removal)", key, got, want)
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryChangeIsKeptAcrossFiles(t *testing.T) {
	s := newStore(t.TempDir())
	var want []int
	for n := range 3000 {
		s.note(web, time.Now(), n)
		s.Delivered(web, records.Delivery{Provider: "p", State: dnsprovider.Published})
		if want = append(want, n); n%20 == 0 {
			must(t, s.flush())
		}
	}
	answers := s.want(t, web, want...).Series[0]
	if h := s.series[idOf(web.String())]; len(h.segments) < 3 || h.size > 3000*100 {
		t.Errorf("%d files take %d bytes", len(h.segments), h.size)
	}
	for i, a := range answers {
		if a.Found || len(a.Published) != 1 {
			t.Fatalf("answer %d: found %t, published %v", i, a.Found, a.Published)
		}
		startsAFile := slices.ContainsFunc(s.series[idOf(a.Service)].segments, func(seg *segment) bool { return seg.first.Equal(a.At) })
		if i > 0 && (i%500 == 0 || startsAFile) {
			near := s.query(t.Context(), Query{Services: []string{a.Service}, At: a.At}).Series[0]
			if !slices.EqualFunc(near, answers[i-1:i+2], (*Answer).LeadsAlike) || near[1].Found {
				t.Errorf("the time of answer %d gives %d answers, want it and its neighbours", i, len(near))
			}
		}
	}
	if r := s.query(t.Context(), Query{Limit: 5}); !r.Truncated || len(r.Series[0]) != 6 || !r.Since.Equal(answers[2995].At) {
		t.Errorf("a limit of 5 gives %d answers since %v", len(r.Series[0]), r.Since)
	}
}

func TestARestartAddsAGapAndOnlyWhatChanged(t *testing.T) {
	for cause, stopping := range map[Cause]bool{Stopped: true, Crashed: false} {
		s, gone := newStore(t.TempDir()), endpoints.Key{Namespace: "shop", Name: "gone"}
		s.note(web, time.Now(), 1)
		s.note(gone, time.Now(), 1)
		s.save(true, stopping)
		s = newStore(s.Dir)
		s.note(web, time.Now(), 1)
		s.save(true, false)
		s.want(t, gone, 1, -1)
		if gaps := s.want(t, web, 1).Gaps; len(gaps) != 1 || gaps[0].Cause != cause {
			t.Errorf("the gaps are %v, want one %s", gaps, cause)
		}
	}
}

func TestAQueryWaitsOnlyForWhatItMayRead(t *testing.T) {
	s, aliased := newStore(t.TempDir()), endpoints.Key{Namespace: "shop", Name: "aliased"}
	for _, key := range []endpoints.Key{web, aliased, {Namespace: "shop", Name: "other"}} {
		s.note(key, time.Now(), 1)
		s.queue.notes[key][0].claims = key == aliased
	}
	must(t, s.flushFor(t.Context(), Query{Services: []string{web.String()}, Names: []string{"www.example.com."}}))
	if len(s.series) != 2 || s.series[idOf(web.String())] == nil || s.series[idOf(aliased.String())] == nil {
		t.Errorf("the query had %v written", s.series)
	}
	other := endpoints.Key{Namespace: "shop", Name: "other"}
	s.note(other, time.Now(), 2)
	s.want(t, other, 1, 2)
}

func TestTheLastAnswerOutlastsTheRetention(t *testing.T) {
	s, gone := newStore(t.TempDir()), endpoints.Key{Namespace: "shop", Name: "gone"}
	old := time.Now().Add(-5 * time.Hour)
	s.note(web, old, 1)
	s.note(web, old.Add(time.Hour), 2)
	s.note(gone, old, 1)
	s.Note(gone, old.Add(time.Hour), false, func() Answer { return Answer{State: records.Unpublished} })
	s.expired = time.Time{}
	s.want(t, web, 2)
	s.want(t, gone)
	h := s.series[idOf(web.String())]
	if c, err := s.read(h, h.last(), time.Time{}); err != nil || len(c.answers) != 1 {
		t.Errorf("the file keeps %d answers, %v", len(c.answers), err)
	}
	s.note(web, time.Now(), 3)
	s.want(t, web, 2, 3)
}

func TestANoisyNamespacePaysForItself(t *testing.T) {
	s := newStore(t.TempDir())
	s.MaxSize = 40 * blockSize
	s.note(web, time.Now(), 1)
	s.note(web, time.Now(), 2)
	flapper := endpoints.Key{Namespace: "noisy", Name: "flapper"}
	for n := range 12_000 {
		if s.note(flapper, time.Now(), n); n%200 == 0 {
			s.note(endpoints.Key{Namespace: "noisy", Name: fmt.Sprint("job-", n)}, time.Now(), n)
			if must(t, s.flush()); s.size > s.MaxSize {
				t.Fatalf("the history takes %d bytes", s.size)
			}
		}
	}
	s.want(t, web, 1, 2)
	if got, r := s.of(t, flapper); !r.Evicted || len(got) > 6000 || got[len(got)-1] != 11_999 {
		t.Errorf("the flapper keeps %d answers", len(got))
	}
}

func TestAFullDiskDelaysChangesOrLeavesAGap(t *testing.T) {
	s, busy := newStore(t.TempDir()), endpoints.Key{Namespace: "noisy", Name: "busy"}
	s.Checkpoint = filepath.Join(s.Dir, "checkpoint")
	must(t, os.WriteFile(s.Checkpoint, make([]byte, 1000), 0o600))
	s.note(web, time.Now(), 1)
	s.want(t, web, 1)
	s.space = func(string) (int64, int64, error) { return 1 << 30, reserve + 1999, nil }
	s.note(web, time.Now(), 2)
	for n := range mostNotesOfOne + 1 {
		s.note(busy, time.Now(), n)
	}
	if r := s.want(t, web, 1); r.Fault == nil || len(r.Gaps) != 1 || r.Gaps[0].Cause != Disk {
		t.Errorf("the fault is %v, and the gaps %v", r.Fault, r.Gaps)
	}
	s.space = diskSpace
	if r := s.want(t, web, 1, 2); len(r.Gaps) != 0 {
		t.Errorf("nothing was lost, but there are gaps: %v", r.Gaps)
	}
	if r := s.want(t, busy, -1, mostNotesOfOne); len(r.Gaps) != 1 || r.Gaps[0].Service != "noisy/busy" {
		t.Errorf("the gaps are %v", r.Gaps)
	}
}

func TestDamageCostsOneNameWhatFollowsIt(t *testing.T) {
	for name, c := range map[string]struct {
		damage func([]byte) []byte
		want   []int
	}{
		"torn":    {func(b []byte) []byte { return b[:len(b)-9] }, []int{1, -1, 2}},
		"flipped": {func(b []byte) []byte { b[len(b)-30] ^= 1; return b }, []int{1, -1, 2}},
		"zeros":   {func(b []byte) []byte { return make([]byte, len(b)) }, []int{-1, 2}},
		"empty":   {func([]byte) []byte { return nil }, []int{-1, 2}},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, restart), func(t *testing.T) {
				s, other := newStore(t.TempDir()), endpoints.Key{Namespace: "shop", Name: "other"}
				for n := 1; n <= 2; n++ {
					s.note(web, time.Now(), n)
					s.note(other, time.Now(), n)
					s.save(false, false)
				}
				s.NoteAgain = func(key endpoints.Key) { s.note(key, time.Now(), 2) }
				h := s.series[idOf(web.String())]
				packed, err := os.ReadFile(s.path(h, h.last()))
				must(t, err)
				must(t, os.WriteFile(s.path(h, h.last()), c.damage(packed), 0o600))
				if restart {
					s = newStore(s.Dir)
					s.note(web, time.Now(), 2)
				}
				s.of(t, web)
				s.want(t, web, c.want...)
				s.want(t, other, 1, 2)
				if aside, _ := os.ReadDir(filepath.Join(s.dir, damagedDir)); len(aside) != 1 {
					t.Errorf("%d files are set aside", len(aside))
				}
			})
		}
	}
}

// What testdata/v1.jsonl holds is promised for good.
func TestVersion1(t *testing.T) {
	golden, err := os.ReadFile("testdata/v1.jsonl")
	must(t, err)
	s := newStore(t.TempDir())
	s.Retention = 100 * 365 * 24 * time.Hour
	must(t, os.MkdirAll(s.dir, 0o700))
	for name, content := range map[string]string{
		"shop_web_97375646b1deb3d2_1767225600000000000.jsonl.gz": string(s.codec.compress(golden)),
		"claims.json": `{"shop_web_97375646b1deb3d2":{"www.example.com.":"0001-01-01T00:00:00Z"}}`,
		"places.json": `[{"at":"2026-01-01T00:00:00Z","places":[{"region":"us"},{"region":"us","zone":"us-a"}]}]`,
		"coverage.json": `{"began":"2026-01-01T00:00:00Z","alive":"2026-01-02T00:00:00Z","stopped":true,` +
			`"gaps":[{"from":"2026-01-01T05:00:00Z","until":"2026-01-01T06:00:00Z","cause":"crashed"}]}`,
	} {
		must(t, os.WriteFile(filepath.Join(s.Dir, "history", "v1", name), []byte(content), 0o600))
	}
	must(t, s.flush())
	r := s.query(t.Context(), Query{Names: []string{"www.example.com."}})
	var causes []Cause
	for _, g := range r.Gaps {
		causes = append(causes, g.Cause)
	}
	if len(r.Series) != 1 || !slices.Equal(causes, []Cause{Disk, Crashed, Stopped}) || s.series[idOf("shop/web")] == nil {
		t.Fatalf("%d services, and the gaps %v", len(r.Series), causes)
	}
	if want := []endpoints.Place{{Region: "us"}, {Region: "us", Zone: "us-a"}}; !slices.Equal(r.Places, want) {
		t.Errorf("places %v, want %v", r.Places, want)
	}
	answers := r.Series[0]
	if want := []Publication{{"inprocess", answers[0].At.Add(time.Millisecond), dnsprovider.Published, ""}}; !reflect.DeepEqual(answers[0].Published, want) {
		t.Errorf("published %v, want %v", answers[0].Published, want)
	}
	written := appendLine(appendLine(nil, line{Names: &answers[0].Names}), line{Answer: new(withoutPublications(*answers[0]))})
	written = appendLine(written, line{Published: &answers[0].Published[0]})
	for i, a := range answers[1:] {
		written = appendAnswer(written, answers[i], a)
	}
	if string(written) != string(golden) {
		t.Errorf("written again, it is:\n%s", written)
	}
}

func withoutPublications(a Answer) Answer {
	a.Published = nil
	return a
}
