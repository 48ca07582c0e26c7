// Sessions gathers each user's clicks into visits, which end after half an hour without one. It follows a folder of
// JSON Lines such as {"user": "ada", "page": "/", "at": "2030-01-01T12:00:00Z"}.
//
//	egret submit local ./examples/sessions -- --input clicks --output visits
package main

import (
	"flag"
	"path/filepath"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/engine/streamlet"
)

// A Click is one line of the input.
type Click struct {
	User string    `json:"user"`
	Page string    `json:"page"`
	At   time.Time `json:"at"`
}

// A Visit is all that is kept of a session, however many clicks it has.
type Visit struct {
	Clicks int   `json:"clicks"`
	First  Click `json:"first"`
	Last   Click `json:"last"`
}

// merge joins two parts of a visit. Clicks come out of order, so it goes by their times.
func (v *Visit) merge(other Visit) {
	if v.Clicks == 0 || other.First.At.Before(v.First.At) {
		v.First = other.First
	}
	if other.Last.At.After(v.Last.At) {
		v.Last = other.Last
	}
	v.Clicks += other.Clicks
}

func (v *Visit) add(c Click) { v.merge(Visit{1, c, c}) }

func main() {
	input := flag.String("input", "clicks", "the `folder` to follow")
	output := flag.String("output", "visits", "the `folder` for the visits")
	flag.Parse()

	t := engine.New("sessions")
	t.DeadLetters(file.JSONSink[engine.DeadLetter](filepath.Join(*output, "dead")))
	clicks := streamlet.From(t, "clicks", file.JSONLines[Click](*input, file.Follow()))
	visits(clicks).To("write", file.JSONSink[streamlet.Windowed[string, Visit]](*output))
	engine.Main(t)
}

func visits(clicks streamlet.Streamlet[Click]) streamlet.Streamlet[streamlet.Windowed[string, Visit]] {
	clicks = clicks.EventTime(func(c Click) time.Time { return c.At }, streamlet.OutOfOrder(time.Hour)) // phones go offline
	byUser := streamlet.KeyBy(clicks, func(c Click) string { return c.User })
	return streamlet.AggregateMerging(byUser, "visits", streamlet.Session(30*time.Minute), (*Visit).add, (*Visit).merge)
}
