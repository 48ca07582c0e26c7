package container

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/metrics"
)

const (
	burnt = 300 * time.Millisecond
	held  = 128 << 20
	slack = 50 * time.Millisecond // /proc rounds to ticks
)

// startHog starts a grandchild, as a wrapper script would, and returns once that has used its CPU time and memory.
// The result kills both, the parent first.
func startHog(t *testing.T) (kill func()) {
	t.Helper()
	script := fmt.Sprintf(`import os, time
held = b"x" * %d
while time.process_time() < %v: pass
print(os.getpid(), flush=True)
time.sleep(120)`, held, burnt.Seconds())
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `python3 -S -c "$0"; true`, script)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	var pid int
	if err == nil {
		_, err = fmt.Fscan(out, &pid)
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func TestAContainerReportsWhatItsDescendantsUse(t *testing.T) {
	c := &container{Config: Config{Metrics: metrics.New(nil)}}
	before := c.stats()
	for range 2 { // the second shows that the loss of the first hides nothing
		kill := startHog(t)
		during := c.stats()
		kill()
		after := c.stats()
		if cpu := during.CPU - before.CPU; cpu < burnt-slack {
			t.Errorf("it reports %v of CPU, and its grandchild has used %v", cpu, burnt)
		}
		if grown, left := during.Memory-before.Memory, after.Memory-before.Memory; grown < held*9/10 || left > held/2 {
			t.Errorf("it reports %d more bytes while its grandchild holds %d, and %d afterwards", grown, held, left)
		}
		if after.CPU < during.CPU || after.CPUWait < during.CPUWait {
			t.Errorf("its totals fell from %+v to %+v", during, after)
		}
		before = after
	}
}

func TestAChildThatEndsBetweenTwoReportsCountsOnce(t *testing.T) {
	var (
		u                    usage
		before, after, later wire.Stats
	)
	u.measure(&before)
	cmd := exec.CommandContext(t.Context(), "python3", "-S", "-c", fmt.Sprint("import time\nwhile time.process_time() < ", burnt.Seconds(), ": pass"))
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	u.measure(&after)
	u.measure(&later)
	if first, again := after.CPU-before.CPU, later.CPU-after.CPU; first < burnt-slack || again > burnt/2 {
		t.Errorf("it reports %v and then %v, for a child that used %v", first, again, burnt)
	}
}
