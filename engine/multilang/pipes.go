package multilang

import (
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine/internal/child"
)

// pipes are a shell's standard input and output. A write never waits, so a shell that is itself waiting to write is
// always read from; their users bound what is under way. Reading does wait for the instance, which passes
// backpressure on to the shell.
type pipes struct {
	*child.Process
	cmd           *exec.Cmd
	stdin, stdout *os.File

	messages chan *message // closed after the last
	ended    error         // why; set before that

	mu     sync.Mutex
	unsent []byte
	more   chan struct{}

	closing chan struct{}
	workers sync.WaitGroup
}

// startPipes starts a command, and calls heard after each of its messages, and with nil after the last.
func startPipes(cmd *exec.Cmd, logger *slog.Logger, heard func(*message)) (*pipes, error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer childOut.Close()
	p := &pipes{
		cmd: cmd, stdin: stdin, stdout: stdout,
		messages: make(chan *message, 64), more: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	cmd.Stdin, cmd.Stdout = childIn, childOut
	if p.Process, err = child.Start(cmd, logger); err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	p.workers.Go(func() { p.read(heard) })
	p.workers.Go(p.drain)
	return p, nil
}

func (p *pipes) read(heard func(*message)) {
	defer heard(nil)
	defer close(p.messages)
	for r, last := newMessageReader(p.stdout), ""; ; {
		var m *message
		if m, p.ended = r.next(); p.ended != nil {
			return
		}
		m.afterError, last = last == "error", m.Command
		select {
		case p.messages <- m:
			heard(m)
		case <-p.closing:
			return
		}
	}
}

func (p *pipes) write(text []byte) {
	p.mu.Lock()
	p.unsent = append(p.unsent, text...)
	p.mu.Unlock()
	select {
	case p.more <- struct{}{}:
	default:
	}
}

func (p *pipes) drain() {
	var text []byte
	for {
		select {
		case <-p.more:
		case <-p.closing:
			return
		}
		p.mu.Lock()
		text, p.unsent = p.unsent, text[:0]
		p.mu.Unlock()
		_, _ = p.stdin.Write(text) // a shell that takes no more input is found out by its end or its silence
	}
}

// close ends the shell as Storm does, with SIGTERM.
func (p *pipes) close() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	close(p.closing)
	p.stdin.Close()
	p.Stop(500 * time.Millisecond)
	p.stdout.Close()
	p.workers.Wait()
}
