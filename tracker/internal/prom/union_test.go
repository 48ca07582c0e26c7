package prom

import (
	"errors"
	"fmt"
	"testing"

	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/scheduler"
)

func TestAUsersLabelThatIsInTheWayIsKept(t *testing.T) {
	got := identify(map[string]string{"topology": "t", "env": "a", "exported_env": "b"}, fleet.ID{Cluster: "c", Role: "r", Env: "e", Name: "t"})
	if want := `{cluster="c", env="e", exported_env="b", exported_exported_env="a", role="r", topology="t"}`; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyAQuerysOwnFaultFailsIt(t *testing.T) {
	for err, want := range map[error]bool{
		errTooMuch: true, control.RefusedError("it selects too much"): true,
		control.ErrNoMaster: false, scheduler.ErrUnreachable: false, errors.New("an older build"): false,
	} {
		if got := faultOfQuery(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%v: got %v", err, got)
		}
	}
}
