package explain

import (
	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/records"
)

// cohort is the services that stand alike, which most of a large fleet do. They are judged once.
type cohort struct {
	// ServiceStatus is that of the first.
	records.ServiceStatus
	size       int
	worst      severity
	conditions []api.Condition
}

type cohorts struct {
	// all are in the order of their first services, and of has one for each service.
	all, of []*cohort
}

func (s *Snapshot) sortIntoCohorts() cohorts {
	type standing struct {
		plan *records.Plan
		// Outlines lets neighbours share equal deliveries.
		deliveries           *records.Delivery
		host, held, flapping bool
	}
	services, known := s.outlines(), map[standing]*cohort{}
	found := cohorts{of: make([]*cohort, len(services))}
	for i, service := range services {
		key := standing{plan: service.Plan, host: service.Key.IsHost(), held: !service.HeldUntil.IsZero(), flapping: s.is(*service, api.Flapping)}
		if len(service.Deliveries) > 0 {
			key.deliveries = &service.Deliveries[0]
		}
		g := known[key]
		if g == nil {
			g = &cohort{ServiceStatus: *service, worst: s.worst(*service), conditions: s.conditions(*service)}
			known[key], found.all = g, append(found.all, g)
		}
		found.of[i] = g
		g.size++
	}
	return found
}
