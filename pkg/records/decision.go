package records

import (
	"hash/maphash"
	"slices"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
)

// decision is a plan as the reconciler keeps it: without its record sets, and mostly in outline.
// Planning is pure, so the same facts give the rest again.
type decision struct {
	*Plan
	isOutline bool
	// allAddressed says that every verdict has addresses, which an outline does not show.
	allAddressed bool

	planner *Planner
	service endpoints.Snapshot
	fleet   *endpoints.Fleet
	at      time.Time
	// digest is the same for two plans that tell providers the same, Ineligible aside, which unfit stands for.
	digest, unfit uint64
	// answer is the same for two plans that lead clients alike. It ignores the names of places that
	// only point upward, which come and go with the fleet.
	answer uint64
}

// decide returns what to keep of a service's plan, and the plan, whose places are not spelled out.
func (r *Reconciler) decide(snapshot endpoints.Snapshot, service endpoints.Service, fleet *endpoints.Fleet, now time.Time) (*decision, *Plan) {
	plan := r.options.Planner.plan(service, fleet, now)
	d := &decision{planner: r.options.Planner, service: snapshot, fleet: fleet, at: now}
	d.Plan, d.isOutline = r.outlines.of(plan)
	d.allAddressed = !slices.ContainsFunc(plan.Verdicts, func(v Verdict) bool { return len(v.Addresses) == 0 })

	var h maphash.Hash
	h.SetSeed(r.outlines.seed)
	writeAnswer(&h, plan)
	d.answer = h.Sum64()
	writeList(&h, plan.Partial, plan.places != nil, plan.places != nil && plan.places.Pending)
	writeList(&h, plan.Pending...)
	writeList(&h, plan.Withheld...)
	if plan.places != nil {
		writeList(&h, plan.places.TTL)
	}
	if r.spellsOut {
		writeOrigins(&h, plan.origins())
		if plan.places != nil {
			writeList(&h, r.topologies)
		}
	}
	d.digest = h.Sum64()
	h.Reset()
	writeList(&h, plan.Ineligible...)
	d.unfit = h.Sum64()
	return d, plan
}

// holds reports whether a plan of these facts would tell providers nothing new, however much of the
// fleet is known by now.
func (d *decision) holds(service endpoints.Snapshot, fleet *endpoints.Fleet) bool {
	return d != nil && d.isOutline && d.service == service && !slices.ContainsFunc(d.Verdicts, func(v Verdict) bool {
		cluster := fleet.Cluster(v.Cluster)
		return cluster == nil || !planAlike(*cluster, *d.fleet.Cluster(v.Cluster))
	})
}

// replan returns the plan without its election, which refers to the unpacked sites.
func (d *decision) replan() *Plan {
	unpacker := d.planner.unpackers.Get().(*endpoints.Unpacker)
	defer d.planner.unpackers.Put(unpacker)
	plan := d.planner.plan(unpacker.Unpack(d.service), d.fleet, d.at)
	plan.election = election{}
	return plan
}

// withLocalNames returns the whole plan, with a set for each place where the service has addresses.
func (d *decision) withLocalNames(spare []dnsprovider.RecordSet) *Plan {
	plan, local := d.replan(), d.planner.rules.topology(&endpoints.Fleet{})
	if plan.places != nil {
		local.Places = make([]dnsprovider.Place, 0, 16)
		for _, l := range plan.places.Local {
			local.Places = append(local.Places, l.Places...)
		}
		plan.spellOutInto(spare, d.service.Key(), local)
	}
	return plan
}

// whole returns the plan with all but its sets.
func (d *decision) whole() *Plan {
	if !d.isOutline {
		return d.Plan
	}
	plan := d.replan()
	plan.Sets, plan.places = nil, nil
	return plan
}

func writeAnswer(h *maphash.Hash, plan *Plan) {
	for _, set := range plan.Sets {
		writeList(h, set.Name, set.Target)
		writeList(h, uint32(set.Type), set.TTL, uint32(set.Port))
		writeList(h, set.Addresses...)
		if set.Routing == nil {
			continue
		}
		writeList(h, set.Routing.Policy)
		for _, choice := range set.Routing.Choices {
			writeList(h, choice.ID)
			writeList(h, choice.Weight)
			writeList(h, choice.Addresses...)
		}
	}
	if plan.places == nil {
		return
	}
	for _, local := range plan.places.Local {
		writeList(h, local.Places...)
		writeList(h, local.Addresses...)
	}
}

func writeList[T comparable](h *maphash.Hash, items ...T) {
	maphash.WriteComparable(h, len(items))
	for _, item := range items {
		maphash.WriteComparable(h, item)
	}
}
