package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/tracker"
)

const envTrackerToken = "EGRET_TRACKER_TOKEN"

const serverHelp = `It watches the named clusters, or all that are configured, in every role and environment, and it
changes nothing. It listens on loopback unless --host says otherwise, and then needs a token of at
least 16 characters, from --token-file or $` + envTrackerToken + `.`

func trackerCommand(c *console) *cobra.Command {
	return serverCommand(c, 8888, nil, &cobra.Command{
		Use:   "tracker [CLUSTER...]",
		Short: "Serve the topologies' state and metrics to scripts and Grafana",
		Long:  "Serve Egret's own REST API, that of Heron's tracker, and Prometheus's query API.\n\n" + serverHelp,
		Example: `  egret tracker
  egret tracker prod --host 0.0.0.0 --token-file /etc/egret/token
  promtool query instant http://127.0.0.1:8888 'max by (topology) (egret_source_lag_seconds)'`,
	})
}

func uiCommand(c *console) *cobra.Command {
	return serverCommand(c, 8889, tracker.UI(), &cobra.Command{
		Use:   "ui [CLUSTER...]",
		Short: "Show the topologies and their autopilots in a browser",
		Long:  "Serve the web UI, and all that `egret tracker` does.\n\n" + serverHelp,
		Example: `  egret ui
  egret ui prod --host 0.0.0.0 --token-file /etc/egret/token`,
	})
}

// serverCommand makes cmd run a tracker until it is interrupted. ui may be nil.
func serverCommand(c *console, port uint16, ui http.Handler, cmd *cobra.Command) *cobra.Command {
	host, tokenFile := "127.0.0.1", ""
	cmd.Flags().Var(nonEmpty("ADDRESS", &host), "host", "listen on this address instead of 127.0.0.1")
	cmd.Flags().Uint16Var(&port, "port", port, "listen on port `N`; 0 takes any that is free")
	cmd.Flags().Var(nonEmpty("FILE", &tokenFile), "token-file", "answer only requests that have the token in this file")
	cmd.Args = arguments("[CLUSTER]...")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return completing(clusterNames)(cmd, nil, prefix)
	}
	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		if err := checkClusters(clusters); err != nil {
			return err
		}
		token, err := readToken(tokenFile)
		if err != nil {
			return err
		}
		t := tracker.New(tracker.Config{Clusters: clusters, Token: token, UI: ui})
		defer t.Close()
		l, err := listenFor(t, host, port)
		if err != nil {
			return err
		}
		c.printf("Serving at http://%s; Ctrl-C ends it.", l.Addr())
		return t.Serve(cmd.Context(), l)
	}
	return cmd
}

func checkClusters(names []string) error {
	for _, name := range names {
		if whole, _, scoped := strings.Cut(name, "/"); scoped {
			return usagef("the tracker shows all roles and environments of a cluster; write %s instead of %s", whole, name)
		}
		if _, err := cluster.Load(name); err != nil {
			return err
		}
	}
	return nil
}

func readToken(file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(envTrackerToken)), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("%s must hold a token, and nothing else; write one with `openssl rand -hex 16`", file)
	}
	return token, nil
}

// listenFor opens no port at which the tracker would refuse to serve.
func listenFor(t *tracker.Tracker, host string, port uint16) (net.Listener, error) {
	addr, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(int(port))))
	if err != nil {
		return nil, usagef("--host is %q; give an address of this machine, without a port (%v)", host, err)
	}
	if err := t.Check(addr); errors.Is(err, tracker.ErrNoToken) {
		return nil, usagef("%w; give one with --token-file or $%s", err, envTrackerToken)
	} else if err != nil {
		return nil, err
	}
	l, err := net.ListenTCP("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another program listens at %s; end it, or choose another --port", addr)
	}
	return l, err
}
