package notify

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/autopilot/rules/promtest"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// awaitFiring waits until the alerts that fire are exactly those named, and returns them in that order.
func awaitFiring(t *testing.T, server string, names ...string) (firing []alert) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	promtest.Await(t, "the alerts ["+strings.Join(names, " ")+"]", func() bool {
		response, err := client.Get(server + "/api/v2/alerts")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		firing = nil
		if err := json.NewDecoder(response.Body).Decode(&firing); err != nil {
			t.Fatal(err)
		}
		slices.SortFunc(firing, func(a, b alert) int { return strings.Compare(a.Labels["alertname"], b.Labels["alertname"]) })
		return slices.EqualFunc(firing, names, func(a alert, name string) bool { return a.Labels["alertname"] == name })
	})
	return firing
}

func TestAlertFiresUntilItsKeyEnds(t *testing.T) {
	server := promtest.Alertmanager(t)
	receiver := policyfile.Receiver{Alertmanager: server, On: []string{"at_limit", "cluster_full", "skew"}}
	s, _ := sender(t, patient(), receiver)
	began := time.Now().Add(-time.Hour).Truncate(time.Second).UTC()
	full := Event{"work", []string{"at_limit", "hold"}, "work needs 14", began, true, map[string]int{"id": 7}}
	s.Send(Event{Key: "other", Names: []string{"no_data"}, Active: true})
	s.Send(full)
	got := awaitFiring(t, server, "at_limit")[0]
	wantEqual(t, got.Labels, map[string]string{"alertname": "at_limit", "topology": "wordcount", "key": "work"})
	wantEqual(t, got.Annotations,
		map[string]string{"summary": "work needs 14", "names": "at_limit hold", "detail": `{"id":7}`})
	wantEqual(t, got.StartsAt, began)

	// A later Sender takes the alert over, and replaces it when its name changes.
	s.Stop()
	s, _ = sender(t, patient(), receiver)
	s.Resume(full)
	s.Send(Event{Key: "work", Names: []string{"cluster_full"}, Active: true, Time: time.Now().Add(time.Hour)})
	awaitFiring(t, server, "cluster_full")
	s.Send(Event{Key: "work", Names: []string{"helped"}})
	awaitFiring(t, server)

	s.Send(Event{Key: "once", Names: []string{"skew"}, Time: began})
	if left := time.Until(awaitFiring(t, server, "skew")[0].EndsAt); left > noticeLife {
		t.Errorf("an event that was never active shows for %v more", left)
	}
}

func TestAlertOutlastsAnOutageAndItsLeaseButNotItsSender(t *testing.T) {
	server := promtest.Alertmanager(t)
	proxy := clustertest.NewProxy(t, strings.TrimPrefix(server, "http://"))
	proxy.Refuse()
	pace := patient()
	pace.resend = 200 * time.Millisecond
	s, log := sender(t, pace, policyfile.Receiver{Alertmanager: "http://" + proxy.Address + "/"})
	s.Send(Event{Key: "k", Names: []string{"crash_loop"}, Active: true})
	log.await(t, "tried again")
	proxy.Restore()

	firstEnd := awaitFiring(t, server, "crash_loop")[0].EndsAt
	promtest.Await(t, "the first lease to end", func() bool { return time.Now().After(firstEnd) })
	awaitFiring(t, server, "crash_loop")
	s.Stop()
	awaitFiring(t, server)
}
