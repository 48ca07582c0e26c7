package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/trust"
)

// ErrNoMaster says that the process asked is not, or is no longer, the topology's master, or did not answer.
var ErrNoMaster = errors.New("the master does not answer")

const (
	readOnly   = "/api/v1/read/"
	maxRequest = 4 << 20
)

// A Target is one of a topology's processes, with the key to call it by. The key also keeps a call from reaching
// whatever has taken over a dead master's port.
type Target struct {
	Addr string
	Key  trust.Key
}

// Needs gives the least role that may make the call.
func (c Call[Request, Reply]) Needs() trust.Role { return needs(string(c)) }

func needs(path string) trust.Role {
	if strings.HasPrefix(path, readOnly) {
		return trust.Observer
	}
	return trust.Operator
}

// Do makes the call once.
func (c Call[Request, Reply]) Do(ctx context.Context, to Target, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+to.Addr+string(c), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	// A master is on the cluster's own network, so no proxy applies.
	resp, err := (&http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialTLSContext:    func(_ context.Context, _, addr string) (net.Conn, error) { return to.Key.Dialer().Dial(ctx, addr) },
	}}).Do(req)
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
		return reply, RefusedError(bytes.TrimSpace(body))
	case http.StatusForbidden:
		return reply, errors.New(string(bytes.TrimSpace(body)))
	case http.StatusNotFound:
		return reply, errors.New("the topology was built with an Egret that cannot do this; upgrade it")
	}
	return reply, fmt.Errorf("%w: %s says %s", ErrNoMaster, to.Addr, resp.Status)
}

// A RefusedError is the answer of a process that has understood a call, and will not or cannot do what it asks.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// Handle serves the call.
func (c Call[Request, Reply]) Handle(mux *http.ServeMux, serve func(context.Context, Request) (Reply, error)) {
	mux.HandleFunc("POST "+string(c), func(w http.ResponseWriter, r *http.Request) {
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
		secrets, _ := r.Context().Value(secretsKey{}).(secret.Filter)
		switch {
		case errors.Is(err, ErrNoMaster):
			http.Error(w, secrets.Hide(err.Error()), http.StatusServiceUnavailable)
		case err != nil:
			http.Error(w, secrets.Hide(err.Error()), http.StatusUnprocessableEntity)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(secrets.HideInJSON(body)) // the caller has gone
		}
	})
}

type (
	roleKey    struct{}
	secretsKey struct{}
)

// NewServer makes the server for a trust.Gate's clients. It holds each to its role, and keeps secrets out of replies.
func NewServer(mux *http.ServeMux, secrets secret.Filter) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(context.WithValue(ctx, secretsKey{}, secrets), roleKey{}, conn.(*trust.Conn).Role)
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Context().Value(roleKey{}) != trust.Operator && needs(r.URL.Path) != trust.Observer {
				http.Error(w, "only an operator may do this", http.StatusForbidden)
				return
			}
			mux.ServeHTTP(w, r)
		}),
	}
}
