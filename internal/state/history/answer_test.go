package history

import (
	"testing"
	"time"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

func TestADrainKeepsItsReasonAndAuthor(t *testing.T) {
	fleet := &endpoints.Fleet{Clusters: []endpoints.Cluster{
		{DrainedSince: time.Now(), Drain: endpoints.ClusterDrain{Reason: "upgrade", By: "admin"}},
	}}
	fleet.Clusters[0].Name = "us-1"
	plan := &records.Plan{Verdicts: []records.Verdict{{Cluster: "us-1", Reason: records.Drained}}}
	if v := answerOf(web, plan, "web.", fleet, &Answer{}).Verdicts[0]; v.DrainReason != "upgrade" || v.DrainedBy != "admin" {
		t.Errorf("the verdict is %+v", v)
	}
}
