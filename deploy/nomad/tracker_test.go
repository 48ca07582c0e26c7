package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/cli"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// TestMain lets the tests' program stand in for egret in the tracker's job.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "ui" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	m.Run()
}

func TestTheTrackersJobServesItsClustersBehindItsToken(t *testing.T) {
	const token = `0123456789 "abcdef" $HOME & #`
	nomad := clustertest.Nomad(t, devcluster.NomadOptions{Clients: 1})
	client, err := api.NewClient(&api.Config{Address: nomad.Address})
	must(t, err)
	defer client.Close()
	_, _, err = client.Variables().Create(&api.Variable{
		Path: "nomad/jobs/egret-tracker", Items: api.VariableItems{"EGRET_TRACKER_TOKEN": token},
	}, nil)
	must(t, err)

	prod, staging := filepath.Join(t.TempDir(), "prod.yaml"), filepath.Join(t.TempDir(), "staging.yaml")
	must(t, os.WriteFile(prod, []byte("# ${not} a variable\nscheduler: local\n"), 0o644))
	must(t, os.WriteFile(staging, []byte("{scheduler: local, container: {cpu: 1}}"), 0o644))
	self, err := os.Executable()
	must(t, err)
	run := exec.CommandContext(t.Context(), "nomad", "job", "run", "-detach",
		"-var", "egret="+self, "-var", "port=0", "-var", fmt.Sprintf("cluster_files=[%q, %q]", prod, staging), "tracker.nomad.hcl")
	run.Env = []string{"NOMAD_ADDR=" + nomad.Address}
	if output, err := run.CombinedOutput(); err != nil || strings.Contains(string(output), "Warning") {
		t.Fatalf("nomad job run gave %v and:\n%s", err, output)
	}

	var address string
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		if address, err = healthyTracker(client); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%v; the task's events are %q", err, trackerEvents(t, client))
		}
	}
	for _, test := range []struct{ path, token, want string }{
		{"/api/egret/topologies", token, `"clusters":[{"name":"prod"},{"name":"staging"}]`},
		{"/", token, "<title>"},
		{"/api/egret/topologies", "", "needs its token"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+test.path, nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+test.token)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		if !strings.Contains(string(body), test.want) {
			t.Errorf("%s with the token %q: got %s, want %s", test.path, test.token, body, test.want)
		}
	}
}

// healthyTracker gives the address of the tracker's service, once that has passed its check.
func healthyTracker(client *api.Client) (address string, err error) {
	services, _, err := client.Services().Get("egret-tracker", nil)
	if err != nil || len(services) == 0 {
		return "", errors.Join(errors.New("the tracker's task has not started"), err)
	}
	checks, err := client.Allocations().Checks(services[0].AllocID, nil)
	for _, check := range checks {
		if check.Status == "success" {
			return net.JoinHostPort(services[0].Address, strconv.Itoa(services[0].Port)), nil
		}
	}
	return "", errors.Join(fmt.Errorf("the tracker's checks are %+v", checks), err)
}

func trackerEvents(t *testing.T, client *api.Client) (events []string) {
	allocations, _, err := client.Jobs().Allocations("egret-tracker", true, nil)
	must(t, err)
	for _, allocation := range allocations {
		for _, task := range allocation.TaskStates {
			for _, event := range task.Events {
				events = append(events, event.DisplayMessage)
			}
		}
	}
	return events
}
