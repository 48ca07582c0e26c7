package policyfile

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a master's machine may have no zones of its own

	"github.com/robfig/cron/v3"
)

// A calendar gives the moments at which a window opens.
//
// When the clocks change it does as Unix cron does. A fixed time of day comes once on each of its days: at the jump if
// the clocks skip it, and the first time if they repeat it. The cron library would give none and two, so it is only
// asked about readings of the clock, as if they were UTC.
type calendar struct {
	readings *cron.SpecSchedule
	zone     *time.Location
	fixed    bool // neither the minute nor the hour begins with *
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // the master may move to a machine with another one
		return time.UTC, fmt.Errorf("unknown zone %.60q; use an IANA name such as Europe/Berlin or America/New_York", name)
	}
	return zone, nil
}

func newCalendar(text string, zone *time.Location) (*calendar, error) {
	const form = `write minute, hour, day of month, month and day of week (0-6 or sun-sat), as in "30 8 * * mon-fri"`
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=") {
		return nil, errors.New(`cron: a time zone does not go here; move it to the key "zone"`)
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("cron: %.100s; %s", err, form)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("cron: @every has no fixed start; " + form)
	}
	spec.Location = time.UTC
	if spec.Minute == 0 || spec.Hour == 0 || spec.Next(time.Unix(0, 0)).IsZero() {
		return nil, fmt.Errorf("cron: %.60q never comes; %s", text, form)
	}
	fields := strings.Fields(text)
	recurs := text == "@hourly" || len(fields) > 1 && strings.ContainsAny(fields[0][:1]+fields[1][:1], "*?")
	return &calendar{readings: spec, zone: zone, fixed: !recurs}, nil
}

// next returns the first opening after the given moment, or the zero Time if there is none within five years.
func (c *calendar) next(after time.Time) time.Time {
	// Each round searches from after to the end of the stretch of constant offset that contains within.
	for within := after; ; {
		start, end := within.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) { // ZoneBounds can end a leap year a day early
			end = end.Add(24 * time.Hour)
		}
		offset := c.offset(within)
		if c.fixed && !start.IsZero() {
			repeated := c.offset(start.Add(-time.Second)) - offset
			if last := start.Add(repeated - time.Second); after.Before(last) {
				after = last
			}
		}
		reading := c.readings.Next(after.UTC().Add(offset))
		if reading.IsZero() {
			return reading
		}
		opening := reading.Add(-offset)
		if end.IsZero() || opening.Before(end) {
			return opening
		}
		if skipped := c.offset(end) - offset; c.fixed && opening.Before(end.Add(skipped)) {
			return end.UTC()
		}
		within, after = end, end.Add(-time.Second)
	}
}

func (c *calendar) offset(at time.Time) time.Duration {
	_, east := at.In(c.zone).Zone()
	return time.Duration(east) * time.Second
}
