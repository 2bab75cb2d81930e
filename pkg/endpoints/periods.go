package endpoints

import (
	"maps"
	"slices"
	"time"

	"feddns.io/feddns/pkg/internal/hold"
)

const (
	startupLimit = 5 * time.Second
	// While listings keep coming, start-up lasts longer by startupPerObject for each of their objects.
	// A server that repeats itself for ever does not get past longestStartup.
	longestStartup   = time.Minute
	startupPerObject = 50 * time.Microsecond
	progressPause    = time.Second
)

// startup tracks what has been learned since the map was made.
type startup struct {
	began time.Time
	// limit ends the wait for first words. It is zero until Run sets it.
	limit time.Time
	// longest is as far as progress may move the limit.
	longest  time.Time
	restored bool
	// rosterSet says that SetClusters was called, rosterRead that its list was complete, and
	// rosterRestored that a checkpoint holds a list that was.
	rosterSet, rosterRead, rosterRestored bool
}

// NoteProgress says that a source has read so many more objects of a listing. A fleet that takes long
// to read is then not answered for in part, and then planned over again.
func (m *Map) NoteProgress(objects int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.startup.noteProgress(objects, time.Now())
}

func (s *startup) noteProgress(objects int, now time.Time) {
	if s.restored || !now.Before(s.limit) {
		return
	}
	s.longest = s.longest.Add(min(time.Duration(objects)*startupPerObject, s.began.Add(longestStartup).Sub(s.longest)))
	s.limit = s.limit.Add(max(0, min(now.Add(progressPause).Sub(s.limit), s.longest.Sub(s.limit))))
}

// expireGrace marks the clusters whose grace period has run out as lost, and reports whether most
// clusters are silent, in which case the fault is probably ours and it marks none.
func (u *update) expireGrace() (mostlySilent bool) {
	silent, remote := 0, 0
	for _, c := range u.clusters {
		// A registration that has never worked says nothing about the network.
		if !c.Local && !(c.isUnproven() && (c.Lost() || c.Contact == Refused)) {
			remote++
			if c.Contact == Silent {
				silent++
			}
		}
	}
	if 2*silent > remote {
		return true
	}
	for _, c := range u.clusters {
		if u.fleet.MostlySilent {
			c.graceBegan = u.now
		}
		if c.Contact == Silent && !c.Lost() && u.graceOver(c.graceBegan, u.now) {
			c.LostSince = u.now
			u.markCluster(c)
		}
	}
	return false
}

func (m *Map) graceOver(began, now time.Time) bool {
	return !now.Before(began.Add(m.options.GracePeriod))
}

func (m *Map) knowledge(now time.Time, mostlySilent bool) Knowledge {
	switch {
	case m.fleet.Knowledge == Complete:
		return Complete
	case m.fleet.Knowledge == Starting && (m.startup.limit.IsZero() || now.Before(m.startup.limit)) && !m.allHeard():
		return Starting
	}

	level := Complete
	unseen := func(lapsed bool) {
		if lapsed {
			level = min(level, Lapsed)
		} else {
			level = Waiting
		}
	}
	if !m.rosterKnown() {
		unseen(len(m.clusters) > 0 && m.graceOver(m.startup.began, now))
	}
	mostlyUnknown := m.mostlyUnknown()
	for _, c := range m.clusters {
		if !c.Known {
			// Lapsing costs an unseen cluster its addresses, so it follows the rules for being lost. But
			// one bad object in another tool's registry must not keep the whole fleet waiting for good.
			refusalHolds := c.Contact == Refused && (!c.isUnproven() || mostlyUnknown)
			unseen(c.Lost() || !mostlySilent && !refusalHolds && m.graceOver(c.graceBegan, now))
		}
	}
	return level
}

// mostlyUnknown reports whether more than half of the clusters are unknown, as when our own cloud identity fails.
func (m *Map) mostlyUnknown() bool {
	unknown := 0
	for _, c := range m.clusters {
		if !c.Known {
			unknown++
		}
	}
	return 2*unknown > len(m.clusters)
}

func (m *Map) rosterKnown() bool { return m.startup.rosterRead || m.startup.rosterRestored }

// allHeard reports whether every cluster, lookup and probe has given its first word.
func (m *Map) allHeard() bool {
	for _, c := range m.clusters {
		if !c.listed {
			return false
		}
	}
	return m.startup.rosterSet && m.startup.rosterRead && m.hosts.unheard+m.probes.unheard+m.updating == 0
}

// placesWithDeparted notes which places have left, and returns them with the present ones.
func (m *Map) placesWithDeparted(present map[Place]bool, now time.Time) []Place {
	for _, place := range m.fleet.Places {
		if _, noted := m.departed[place]; !noted && !present[place] {
			m.departed[place] = now
		}
	}
	maps.DeleteFunc(m.departed, func(place Place, since time.Time) bool {
		return present[place] || !now.Before(since.Add(hold.DepartedPlace))
	})
	places := slices.AppendSeq(slices.Collect(maps.Keys(present)), maps.Keys(m.departed))
	slices.SortFunc(places, Place.Compare)
	return places
}

// nextDeadline returns the next time at which settle may have something to do.
func (m *Map) nextDeadline(now time.Time) time.Time {
	next := now.Add(hold.DepartedPlace)
	consider := func(t time.Time) {
		if t.After(now) && t.Before(next) {
			next = t
		}
	}
	consider(m.startup.limit)
	if len(m.expiries) > 0 {
		consider(m.expiries[0].at)
	}
	consider(m.startup.began.Add(m.options.GracePeriod))
	for _, c := range m.clusters {
		consider(c.graceBegan.Add(m.options.GracePeriod))
	}
	for _, drain := range m.drains {
		consider(drain.Until)
	}
	for _, since := range m.departed {
		consider(since.Add(hold.DepartedPlace))
	}
	return next
}
