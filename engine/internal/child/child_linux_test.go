package child

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestAHungChildEndsWhenItsContainerIsKilled(t *testing.T) {
	const envContainer = "EGRET_TEST_CONTAINER"
	if os.Getenv(envContainer) != "" {
		hung := exec.Command("sh", "-c", `trap "" HUP INT QUIT TERM PIPE; echo started; exec sleep 60`)
		hung.Stdout = os.Stdout
		p, err := Start(hung, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		<-p.Done()
		return
	}
	// The container and its child hold a pipe, which ends only when both have.
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	container := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	container.Env, container.Stdout = append(os.Environ(), envContainer+"=1"), to
	err = container.Start()
	if to.Close(); err != nil {
		t.Fatal(err)
	}
	_ = from.SetReadDeadline(time.Now().Add(30 * time.Second)) // a pipe takes one
	if line, err := bufio.NewReader(from).ReadString('\n'); line != "started\n" {
		t.Fatalf("the child has not started: %q, %v", line, err)
	}
	if err := container.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = container.Wait() // it was killed
	if _, err := io.ReadAll(from); err != nil {
		t.Errorf("the child has outlived its container: %v", err)
	}
}
