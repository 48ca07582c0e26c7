package main

import (
	"net/netip"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/scheduler"
)

// obey does what the test asks of the process as a whole, now and for as long as the process lives.
func obey(folder steer.Folder) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, steer.SignalCut, steer.SignalCollect)
	go func() {
		for s := range signals {
			if s == steer.SignalCollect {
				debug.FreeOSMemory()
			} else if address, err := os.ReadFile(folder.Path(steer.Cut)); err == nil {
				cut(string(address))
			}
			_ = folder.Write(steer.Obeyed, "") // or else the test times out
		}
	}()
	for folder.Has(steer.Hold) {
		time.Sleep(20 * time.Millisecond)
	}
	if os.Getenv(scheduler.EnvContainer) == launch.Master && !folder.Has(steer.MasterEnv) {
		return folder.Write(steer.MasterEnv, strings.Join(os.Environ(), "\x00"))
	}
	return nil
}

// cut shuts down this process's connections to an address, behind the engine's back.
func cut(address string) {
	const mostFiles = 1024
	for fd := range mostFiles {
		peer, _ := syscall.Getpeername(fd) // most are not sockets
		if to, ok := peer.(*syscall.SockaddrInet4); ok {
			if netip.AddrPortFrom(netip.AddrFrom4(to.Addr), uint16(to.Port)).String() == address {
				_ = syscall.Shutdown(fd, syscall.SHUT_RDWR) // it fails only if the connection has ended anyway
			}
		}
	}
}
