package history

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"feddns.io/feddns/pkg/endpoints"
)

func TestAKillBeforeTheFirstCommitIsACrashAndNoDamage(t *testing.T) {
	dir, key := t.TempDir(), endpoints.Key{Namespace: "shop", Name: "web"}
	killed := newStore(dir)
	killed.note(key, time.Now(), 1)
	if err := killed.flush(); err != nil {
		t.Fatal(err)
	}

	numbers, r := newStore(dir).of(t, key)
	if len(numbers) != 1 || !r.GapsLost.IsZero() || len(r.Gaps) != 1 || r.Gaps[0].Cause != Crashed {
		t.Errorf("got the answers %v, the gaps %+v and a loss of gaps at %v, want one answer and one crash", numbers, r.Gaps, r.GapsLost)
	}
}

func TestAnEmptyFileIsDamageUnlessAKillExplainsIt(t *testing.T) {
	for _, committed := range []bool{false, true} {
		dir := t.TempDir()
		killed := newStore(dir)
		killed.note(web, time.Now(), 1)
		must(t, killed.flush())
		if committed {
			killed.save(false, false)
		}
		h := killed.series[idOf(web.String())]
		must(t, os.Truncate(killed.path(h, h.last()), 0))

		restarted := newStore(dir)
		restarted.note(web, time.Now(), 2)
		numbers, _ := restarted.of(t, web)
		_, err := os.Stat(filepath.Join(restarted.dir, damagedDir))
		if len(numbers) == 0 || numbers[len(numbers)-1] != 2 || (err == nil) != committed {
			t.Errorf("committed %t: got the answers %v, and for the damaged files %v", committed, numbers, err)
		}
	}
}
