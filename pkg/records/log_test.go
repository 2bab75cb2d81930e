package records

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinesWaitForABusyWorkerWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		var q logQueue
		log := slog.New(slog.NewTextHandler(&out, nil))
		want := func(what string, busy bool, lines int) {
			t.Helper()
			if q.writeDue(log, busy); strings.Count(out.String(), "answer changed") != lines {
				t.Fatalf("%s: %d lines, want %d", what, strings.Count(out.String(), "\n"), lines)
			}
		}
		for range mostUnlogged + 2 {
			q = append(q, answerLine{at: time.Now(), plan: &Plan{}})
		}
		want("too many", true, 2)
		want("busy", true, 2)
		want("idle", false, 3)
		time.Sleep(longestLogDelay + 1)
		want("too old", true, mostUnlogged+2)
		if strings.Count(out.String(), "T00:00:00.000") != mostUnlogged+2 {
			t.Error("a line does not have the time of its change")
		}
	})
}
