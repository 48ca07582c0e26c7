package nomad

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/scheduler"
)

func TestEveryCallGivesUpOnASilentNomadAndNamesIt(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	t.Setenv("NOMAD_ADDR", silent.URL)
	ctx, s := t.Context(), connect(t, Config{})
	s.timeout = 20 * time.Millisecond

	_, inspect := s.Inspect(ctx, "job")
	_, nodes := s.Nodes(ctx)
	_, logs := s.Logs(ctx, "job", "a", true)
	submit := s.Submit(ctx, scheduler.Job{Name: "job", Command: "/a", Containers: []scheduler.Container{st.Small("a")}})
	for _, err := range []error{
		inspect, nodes, logs, submit, s.Update(ctx, "job", 1, nil), s.Restart(ctx, "job", "a"), s.Kill(ctx, "job"),
	} {
		st.WantError(t, err, scheduler.ErrUnreachable)
		if !strings.Contains(err.Error(), silent.URL) {
			t.Errorf("%q does not name the address", err)
		}
	}
}

func TestKillDoesNotTakeAnotherServersNotFoundForSuccess(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	if err := connect(t, Config{Address: other.URL}).Kill(t.Context(), "job"); err == nil {
		t.Error("Kill succeeded")
	}
}

func TestBadAddressIsRefused(t *testing.T) {
	for _, address := range []string{"localhost:4646", "127.0.0.1:4646", "http://", "zk://127.0.0.1"} {
		if _, err := New(Config{Address: address}); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("got error %v, want one that names %s", err, address)
		}
	}
}
