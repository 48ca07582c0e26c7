package promises

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/internal/promise"
)

// The tracker's own tests keep its description in step with what it serves.
func TestTheTrackersRoutesAreKept(t *testing.T) {
	type parameter struct {
		Name, In string
		Ref      string `yaml:"$ref"`
	}
	type operation struct{ Parameters []parameter }
	var api struct {
		Paths map[string]struct {
			Get, Post  *operation
			Parameters []parameter
		}
		Components struct {
			Parameters map[string]parameter
			Schemas    map[string]struct{ Properties map[string]any }
		}
	}
	text, err := os.ReadFile("../tracker/openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &api)
	}
	if err != nil {
		t.Fatal(err)
	}
	var offered []string
	for route, item := range api.Paths {
		for method, o := range map[string]*operation{"GET": item.Get, "POST": item.Post} {
			if o == nil {
				continue
			}
			offered = append(offered, method+" "+route)
			for _, p := range slices.Concat(item.Parameters, o.Parameters) {
				if p.Ref != "" {
					p = api.Components.Parameters[path.Base(p.Ref)]
				}
				if p.In == "query" {
					offered = append(offered, method+" "+route+"?"+p.Name)
				}
			}
		}
	}
	for name, schema := range api.Components.Schemas {
		for field := range schema.Properties {
			offered = append(offered, strings.Join([]string{"field", name, field}, " "))
		}
	}
	promise.Hold(t, "routes.txt", offered)
}
