// Package control owns the API by which commands reach a topology's master: JSON over HTTP, one path for each call.
package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// A Call is one of the master's calls, with its request and reply types. A call returns when its effect has taken
// place, and may be repeated if it fails with ErrNoMaster.
type Call[Request, Reply any] string

// The calls.
const (
	GetStatus   Call[struct{}, Status]         = "/api/v1/status"
	SetPaused   Call[Pause, struct{}]          = "/api/v1/pause"
	Update      Call[UpdateRequest, Updated]   = "/api/v1/update"
	Savepoint   Call[struct{}, Saved]          = "/api/v1/savepoint"
	Query       Call[QueryRequest, []Series]   = "/api/v1/query"
	ApplyPolicy Call[record.Policy, struct{}]  = "/api/v1/policy"
	Suspend     Call[SuspendRequest, struct{}] = "/api/v1/autopilot"
	Journal     Call[Note, struct{}]           = "/api/v1/journal"
	// Stop ends the topology for good. It publishes what the last checkpoint covers, and discards later output.
	Stop Call[struct{}, struct{}] = "/api/v1/stop"
)

// Pause deactivates or activates the spouts.
type Pause struct {
	Paused bool   `json:"paused"`
	By     string `json:"by"` // the person, for the journal
}

// An UpdateRequest changes a running topology.
type UpdateRequest struct {
	ID          string         `json:"id"` // unique; the same in a repeated call
	By          string         `json:"by"`
	Parallelism map[string]int `json:"parallelism,omitempty"`
	Containers  int            `json:"containers,omitempty"`
	Config      plan.Config    `json:"config,omitempty"`
	Pin         time.Duration  `json:"pin,omitempty"` // keeps the autopilot off the given sizes
	DryRun      bool           `json:"dry_run,omitempty"`
}

// Updated is the reply to Update.
type Updated struct {
	Before plan.Packing `json:"before"`
	After  plan.Packing `json:"after"`
	// Managed says that the autopilot is free to change the given sizes again.
	Managed bool `json:"managed"`
}

// Saved is the reply to Savepoint.
type Saved struct {
	Address string `json:"address"`
}

// A QueryRequest is PromQL to evaluate over the master's cache: now, or at each Step over the last Range.
type QueryRequest struct {
	Query string        `json:"query"`
	Range time.Duration `json:"range,omitempty"`
	Step  time.Duration `json:"step,omitempty"`
}

// A Series is one result of a query. Its name, if it has one, is the label "__name__".
type Series struct {
	Labels map[string]string `json:"labels"`
	Points []Point           `json:"points"`
}

// A Point is one value of a Series.
type Point struct {
	Time  time.Time `json:"time"`
	Value string    `json:"value"` // as strconv.ParseFloat reads it, since JSON has no NaN
}

// A SuspendRequest pauses or resumes the autopilot.
type SuspendRequest struct {
	Paused bool          `json:"paused"`
	For    time.Duration `json:"for,omitempty"` // 0 is until it is resumed
	Reason string        `json:"reason,omitempty"`
	By     string        `json:"by"`
}

// A Note records in the journal a change that a person has made without the master.
type Note struct {
	Action string `json:"action"`
	Reason string `json:"reason"`
	By     string `json:"by"`
}

// ErrNoMaster says that the process asked is not, or is no longer, the topology's master, or did not answer.
var ErrNoMaster = errors.New("the master does not answer")

// submissionHeader keeps a call from reaching whatever has taken over a dead master's port. Being a header of our
// own, it also keeps web pages from making calls.
const submissionHeader = "Egret-Submission"

const maxRequest = 4 << 20

// Do makes the call once, to the master of a submission at an HTTP address.
func (c Call[Request, Reply]) Do(ctx context.Context, addr, submission string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+string(c), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header.Set(submissionHeader, submission)
	// A master is on the cluster's own network, so no proxy applies.
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return reply, fmt.Errorf("%w: %w", ErrNoMaster, err)
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return reply, fmt.Errorf("%w: %w", ErrNoMaster, err)
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return reply, json.Unmarshal(body, &reply)
	case http.StatusUnprocessableEntity:
		return reply, errors.New(string(bytes.TrimSpace(body)))
	}
	return reply, fmt.Errorf("%w: %s says %s", ErrNoMaster, addr, resp.Status)
}

// Handle serves the call for a submission.
func (c Call[Request, Reply]) Handle(mux *http.ServeMux, submission string, serve func(context.Context, Request) (Reply, error)) {
	mux.HandleFunc("POST "+string(c), func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(submissionHeader) != submission {
			http.Error(w, "this is the master of another topology", http.StatusMisdirectedRequest)
			return
		}
		var (
			request Request
			reply   Reply
		)
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err == nil {
			reply, err = serve(r.Context(), request)
		}
		if err == nil {
			body, err = json.Marshal(reply)
		}
		switch {
		case errors.Is(err, ErrNoMaster):
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		case err != nil:
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // the caller has gone
		}
	})
}
