package prom

import (
	"testing"

	"github.com/egret-stream/egret/tracker/internal/fleet"
)

func TestAUsersLabelThatIsInTheWayIsKept(t *testing.T) {
	got := identify(map[string]string{"topology": "t", "env": "a", "exported_env": "b"}, fleet.ID{Cluster: "c", Role: "r", Env: "e", Name: "t"})
	if want := `{cluster="c", env="e", exported_env="b", exported_exported_env="a", role="r", topology="t"}`; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
