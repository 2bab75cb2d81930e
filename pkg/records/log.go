package records

import (
	"context"
	"log/slog"
	"net/netip"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
)

// A line takes half as long to write as its answer does to change, so lines wait for the rest of a
// drain, within these bounds.
const (
	longestLogDelay = time.Second
	mostUnlogged    = 10_000
)

// logQueue holds the lines for changed answers, oldest first.
type logQueue []answerLine

type answerLine struct {
	at        time.Time
	service   endpoints.Key
	name      string
	addresses []netip.Addr
	// plan may be an outline.
	plan     *Plan
	failover *Failover
}

// logAnswer queues the one line for a changed answer.
func (r *Reconciler) logAnswer(d *decision, whole *Plan, failover *Failover) {
	key := d.service.Key()
	r.unlogged = append(r.unlogged, answerLine{d.at, key, r.options.Planner.GlobalName(key), globalAddresses(whole.Sets), d.Plan, failover})
}

// writeDue writes the oldest line if the worker is idle, and those that can wait no longer. It reports whether any are left.
func (q *logQueue) writeDue(log *slog.Logger, busy bool) bool {
	for ; len(*q) > 0 && (!busy || len(*q) > mostUnlogged || time.Since((*q)[0].at) > longestLogDelay); busy = true {
		(*q)[0].write(log)
		(*q)[0], *q = answerLine{}, (*q)[1:]
	}
	return len(*q) > 0
}

func (q *logQueue) writeAll(log *slog.Logger) {
	for q.writeDue(log, false) {
	}
}

func (l *answerLine) write(log *slog.Logger) {
	line := slog.NewRecord(l.at, slog.LevelInfo, "failover", 0)
	line.Add("service", l.service.String(), "name", l.name, "addresses", l.addresses)
	if l.plan.Routing == endpoints.RoutingWeighted {
		shares := map[string]float64{}
		for _, v := range l.plan.Verdicts {
			shares[v.Cluster] = float64(int(v.Share*1000+0.5)) / 1000
		}
		line.Add("shares", shares)
	}
	switch {
	case l.failover == nil:
		line.Message = "answer changed"
		line.Add("serving", l.plan.Serving(), "state", l.plan.State)
	case l.failover.AllDown:
		line.Level, line.Message = slog.LevelWarn, "no cluster is eligible"
		line.Add("serving", l.failover.To, "cause", l.failover.Cause)
	default:
		line.Add("from", l.failover.From, "to", l.failover.To, "cause", l.failover.Cause)
	}
	if log.Enabled(context.Background(), line.Level) {
		_ = log.Handler().Handle(context.Background(), line) // As with any line, there is nobody to tell.
	}
}

// globalAddresses returns what a query for the global name can get.
func globalAddresses(sets []dnsprovider.RecordSet) []netip.Addr {
	var addresses []netip.Addr
	for _, set := range sets {
		switch {
		case set.Level != dnsprovider.LevelGlobal:
		case set.Routing != nil && set.Routing.Policy == dnsprovider.Weighted:
			for _, choice := range set.Routing.Choices {
				addresses = append(addresses, choice.Addresses...)
			}
		default:
			addresses = append(addresses, set.Addresses...)
		}
	}
	return sorted(addresses)
}
