package statemgr

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

const roleVariable = "STATEMGR_TEST_ROLE"

// playRole is the main function of a child process. It ends with its input.
func playRole(role, address string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	ctx := context.Background()
	m, err := Open(address, Credentials{})
	if err != nil {
		log.Fatal(err)
	}
	switch role {
	case "holder":
		lease, err := m.Campaign(ctx, "master", []byte("child"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("holding")
		<-lease.Lost()
		lease.Release()
		fmt.Println("lost")
	case "writer":
		for {
			if err := increment(ctx, m); err != nil {
				log.Fatal(err)
			}
		}
	case "caller":
		_, _, err := m.Get(ctx, "node")
		fmt.Println(err)
	}
	m.Close()
	os.Exit(0)
}

type child struct {
	*exec.Cmd
	lines chan string // of its output and its errors
}

func startChild(t *testing.T, role, address string) child {
	t.Helper()
	program, err := os.Executable()
	must(t, err)
	c := child{exec.Command(program, address), make(chan string, 1000)}
	c.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	_, err = c.StdinPipe()
	must(t, err)
	out, err := c.StdoutPipe()
	must(t, err)
	c.Stderr = c.Stdout
	must(t, c.Start())
	go func() {
		defer close(c.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		_ = c.Process.Kill() // it may have ended
		for line := range c.lines {
			t.Errorf("the %s also said: %s", role, line)
		}
		_ = c.Wait()
	})
	return c
}

func (c child) wantLine(t *testing.T, want string) {
	t.Helper()
	if got := receive(t, c.lines); got != want {
		t.Fatalf("the child said %q, want %q", got, want)
	}
}

func TestFrozenHolderIsReplacedAfterTheTimeOutAndLearnsOfIt(t *testing.T) {
	t.Parallel()
	const session = 3 * time.Second
	for name, address := range map[string]func(*testing.T) string{
		"files":     func(t *testing.T) string { return "file://" + t.TempDir() },
		"zookeeper": func(t *testing.T) string { return "zk://" + clustertest.ZooKeeper(t).Address + "/egret" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := address(t)
			holder := startChild(t, "holder", address+"?session="+session.String())
			holder.wantLine(t, "holding")
			m := open(t, address+longSession)
			standby := campaign(t, m, "master", "standby")
			select {
			case <-standby:
				t.Fatal("a live holder was replaced")
			case line := <-holder.lines:
				t.Fatalf("a live holder said %q", line)
			case <-time.After(session + time.Second):
			}

			frozen := time.Now()
			must(t, holder.Process.Signal(syscall.SIGSTOP))
			must(t, receive(t, standby).err)
			if took := time.Since(frozen); took < session/3 {
				t.Errorf("the holder was replaced after only %v", took)
			}
			must(t, holder.Process.Signal(syscall.SIGCONT))
			holder.wantLine(t, "lost")
			wantData(t, m, "master", "standby")
		})
	}
}

func TestFileLeaseEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	address := "file://" + dir + "?session=10m"
	holder := startChild(t, "holder", address)
	holder.wantLine(t, "holding")
	values := open(t, address).Watch(t.Context(), "master")
	wantNext(t, values, []byte("child"))
	must(t, holder.Process.Kill())
	wantNext(t, values, nil)
	if left, err := os.ReadDir(filepath.Join(dir, "leases")); err != nil || len(left) > 0 {
		t.Errorf("lease files: %v, %v", left, err)
	}
}

// The child does nothing but write, so each signal catches it at some step of a commit.
func TestFrozenOrKilledFileWriterHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := open(t, "file://"+dir)
	create(t, m, "counter", "0")
	values := m.Watch(t.Context(), "counter")
	count := func(data []byte) int {
		n, err := strconv.Atoi(string(data))
		must(t, err)
		return n
	}
	writer := startChild(t, "writer", "file://"+dir)
	mine := 0
	for range 10 {
		must(t, writer.Process.Signal(syscall.SIGCONT))
		for count(receive(t, values)) <= mine+1 {
		}
		must(t, writer.Process.Signal(syscall.SIGSTOP))
		must(t, increment(t.Context(), m))
		data, _, err := m.Get(t.Context(), "counter")
		must(t, err)
		mine = count(data)
	}
	must(t, writer.Process.Kill())
	writer.wantLine(t, "")
	must(t, increment(t.Context(), m))
	if left, err := os.ReadDir(filepath.Join(dir, "tree")); err != nil || len(left) != 2 {
		t.Errorf("want one snapshot and its head, got %v, %v", left, err)
	}
}
