package local_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/egret-stream/egret/scheduler"
	"github.com/egret-stream/egret/scheduler/local"
)

// The program has called local.Supervise, first thing in main.
func Example() {
	dir, err := os.MkdirTemp("", "jobs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, s := context.Background(), local.New(dir, 3)

	err = s.Submit(ctx, scheduler.Job{
		Name: "greet", Command: "/bin/sh", Args: []string{"-c", "echo $EGRET_CONTAINER is on $EGRET_NODE; exec sleep 60"},
		Containers: []scheduler.Container{{Name: "first", Prefer: "n2", Resources: scheduler.Resources{CPU: 0.1, Memory: 16 << 20}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	logs, err := s.Logs(ctx, "greet", "first", true)
	if err != nil {
		log.Fatal(err)
	}
	defer logs.Close()
	line, _ := bufio.NewReader(logs).ReadString('\n')
	fmt.Print(line)

	if err := s.Kill(ctx, "greet"); err != nil {
		log.Fatal(err)
	}
	// Output: first is on n2
}
