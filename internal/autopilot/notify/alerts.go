package notify

import (
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// noticeLife is how long an event that is not a condition shows. Alertmanager by default looks at a group of alerts
	// every 5 minutes, and would tell nobody of one that came and went in between.
	noticeLife = 6 * time.Minute
	maxActive  = 1000
)

// An alert is what Alertmanager's v2 API takes. Its labels are its identity.
type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`

	life time.Duration // from when it is posted; 0 resolves it
}

// alerts turns events into the alerts of one Alertmanager.
type alerts struct {
	active map[string]alert // by the event's Key
	lease  time.Duration    // how long an active alert outlives the last time that it was sent
}

func newAlerts(lease time.Duration) *alerts { return &alerts{active: map[string]alert{}, lease: lease} }

// update returns the alerts that m changes. Even a message that the receiver does not want ends the alert of its Key.
func (as *alerts) update(m message, wanted bool) (changed []alert) {
	next := newAlert(m)
	if old, ok := as.active[m.Key]; ok {
		delete(as.active, m.Key)
		if m.Active && wanted && maps.Equal(old.Labels, next.Labels) {
			next.StartsAt = old.StartsAt
		} else {
			changed = []alert{{Labels: old.Labels, Annotations: next.Annotations, StartsAt: old.StartsAt}}
		}
		wanted = wanted && m.Active
	}
	if !wanted {
		return changed
	}
	if m.Active && len(as.active) < maxActive {
		next.life = as.lease
		as.active[m.Key] = next
	}
	return append(changed, next)
}

func (as *alerts) all() []alert { return slices.Collect(maps.Values(as.active)) }

func newAlert(m message) alert {
	a := alert{
		Labels:      map[string]string{"alertname": "egret", "topology": m.Topology},
		Annotations: map[string]string{"summary": m.Summary, "names": strings.Join(m.Names, " ")},
		StartsAt:    m.Time,
		life:        noticeLife,
	}
	if len(m.Names) > 0 {
		a.Labels["alertname"] = m.Names[0]
	}
	if m.Key != "" {
		a.Labels["key"] = m.Key
	}
	if detail := string(m.Detail); detail != "" && detail != "null" {
		a.Annotations["detail"] = detail
	}
	return a
}

func post(batch []alert) body {
	return func(now time.Time) any {
		timed := slices.Clone(batch)
		for i := range timed {
			a := &timed[i]
			a.EndsAt = now.Add(a.life)
			if a.StartsAt.After(now) { // Alertmanager refuses an alert that ends before it starts
				a.StartsAt = now
			}
		}
		return timed
	}
}
