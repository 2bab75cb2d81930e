package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
)

// statusNotices are all the notices, those that bear on no single name included.
func (s *Snapshot) statusNotices(status api.Status) []string {
	notices := s.notices()
	for _, p := range status.Providers {
		if p.Blocked > 0 {
			notices = append(notices, fmt.Sprintf(
				"%s cannot update %d of its names, so they do not fail over there. The services in trouble give the cause.", p.Name, p.Blocked))
		}
	}
	clusters := each(s.fleet.Clusters, func(c endpoints.Cluster) string { return c.Name })
	for _, name := range s.fleet.UnknownDrains {
		notice := fmt.Sprintf("%s is drained, but no cluster has that name, so the drain does nothing. Remove it: feddns undrain %[1]s.", name)
		if closest, ok := problem.Closest(name, clusters); ok {
			notice += " Did you mean " + closest + "?"
		}
		notices = append(notices, notice)
	}
	notices = append(notices, s.drainNotices()...)
	braked, unclaimed := 0, 0
	for _, g := range s.cohorts().all {
		if nameHeld(g.Plan) {
			unclaimed += g.size
		} else if !g.HeldUntil.IsZero() {
			braked += g.size
		}
	}
	if braked > 0 {
		notices = append(notices, fmt.Sprintf(
			"Many services lost all their names at once, so the deletion of %d is held. Restore them, or wait for --mass-delete-hold (%s).",
			braked, span(s.Settings.MassDeleteHold)))
	}
	if unclaimed > 0 {
		notices = append(notices, fmt.Sprintf(
			"Nothing claims the names of %d hosts or services any more. Restore the claims, or the names go after --name-hold (%s).",
			unclaimed, span(s.Settings.NameHold)))
	}
	if s.Replica().ConfigRefused {
		notices = append(notices, "An edit of the config file was refused, and a restart may fail. The log says why.")
	}
	isFault := func(p problem.Problem) bool {
		return p.Code == problem.EventsForbidden || p.Code == problem.ClusterSourceUnreadable
	}
	ignored := slices.DeleteFunc(slices.Clone(status.Findings), isFault)
	return list(slices.Concat(notices, problemWords("", only(status.Findings, isFault)), problemWords("Ignored: ", ignored)))
}

// notices tell of what can make any name's answer wrong or out of date.
func (s *Snapshot) notices() []string {
	notices := []string{}
	switch replica := s.Replica(); {
	case replica.HubUnreachable:
		notices = append(notices, "This replica cannot read the hub, so it misses joins, unjoins and drains. Its log has the cause.")
	case replica.NoLeader && !s.Settings.DryRun:
		notices = append(notices, "No replica holds the Lease, so remote zones and propagated Services may be out of date.")
	}
	switch s.completeness {
	case dnsprovider.Starting:
		notices = append(notices, "feddns is starting, and has not read every cluster yet.")
	case dnsprovider.Partial:
		notices = append(notices, "Not fully read since start-up: "+s.unread()+". Unknown names get SERVFAIL, and remote zones keep unclaimed addresses.")
	case dnsprovider.Lapsed:
		notices = append(notices, "Not fully read since start-up: "+s.unread()+". Services that run only there may be missing here, and remote zones keep them.")
	case dnsprovider.Complete:
	}
	if s.fleet.MostlySilent {
		notices = append(notices, "More than half of the clusters are silent, so the fault may be in feddns's own network. No further cluster becomes lost.")
	}
	if s.Settings.DryRun && len(s.Settings.RemoteProviders()) > 0 {
		notices = append(notices, "--dry-run is on: nothing is written to remote zones.")
	}
	return append(notices, problemWords("", s.zoneFileProblems())...)
}

// unread names what keeps the picture from being complete.
func (s *Snapshot) unread() string {
	var names []string
	for _, c := range s.fleet.Clusters {
		if !c.Known {
			names = append(names, c.Name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "the list of clusters")
}
