package schedtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

const (
	envReports = "SCHEDTEST_REPORTS" // the folder that containers report to; it makes the process a container

	// EnvStubborn, set in a job, makes its containers ignore SIGTERM.
	EnvStubborn = "SCHEDTEST_STUBBORN"
)

// A Process is what one run of a container says about itself.
type Process struct {
	PID, Parent int
	Dir         string
	Args        []string
	Env         map[string]string
	Listening   []string // the addresses that it bound
}

// Container returns at once in a test. In a container of a job from [NewJob] it plays that container, and exits.
// Call it in TestMain. The container exits with status 3 on SIGUSR1, and prints "ping" on SIGUSR2.
func Container() {
	reports := os.Getenv(envReports)
	if reports == "" {
		return
	}
	status, err := play(reports)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	syscall.Exit(status) // os.Exit(0) sleeps for a second under the race detector
}

func play(reports string) (status int, err error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)

	self := Process{PID: os.Getpid(), Parent: os.Getppid(), Args: os.Args[1:], Env: make(map[string]string)}
	if self.Dir, err = os.Getwd(); err != nil {
		return 1, err
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		self.Env[name] = value
	}
	for _, name := range []string{scheduler.EnvPeerAddr, scheduler.EnvHTTPAddr} {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", os.Getenv(name))
		if err != nil {
			return 1, err
		}
		defer func() { _ = listener.Close() }()
		self.Listening = append(self.Listening, listener.Addr().String())
	}
	fmt.Printf("out %d\n", self.PID)
	fmt.Fprintf(os.Stderr, "err %d\n", self.PID)
	if err := report(filepath.Join(reports, os.Getenv(scheduler.EnvContainer)), self); err != nil {
		return 1, err
	}

	for {
		select {
		case <-time.After(10 * time.Minute): // a test that crashed must not leave it for good
			return 1, nil
		case s := <-signals:
			switch {
			case s == syscall.SIGUSR1:
				return 3, nil
			case s == syscall.SIGUSR2:
				fmt.Println("ping")
			case os.Getenv(EnvStubborn) == "":
				return 0, os.WriteFile(filepath.Join(reports, fmt.Sprint(self.PID, ".terminated")), nil, 0o600)
			}
		}
	}
}

func report(path string, self Process) error {
	data, err := json.Marshal(self)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
