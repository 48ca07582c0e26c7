package devcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// Blocks lie below the kernel's ephemeral ports, so no outgoing connection takes a stopped server's port.
const (
	firstPort  = 10000
	blockSize  = 200
	blockCount = 110
)

// A portBlock is a run of ports that no other cluster on this machine uses. Its owner listens on the port just
// below the run, which is a lock between processes that ends with the owner.
type portBlock struct {
	first, last int
	lock        net.Listener
}

func reservePorts() (*portBlock, error) {
	for _, i := range rand.Perm(blockCount) {
		base := firstPort + i*blockSize
		lock, err := net.Listen("tcp", loopback(base))
		if err != nil {
			continue
		}
		b := &portBlock{first: base + 1, last: base + blockSize - 1, lock: lock}
		if b.unused() {
			return b, nil
		}
		b.release()
	}
	return nil, fmt.Errorf("no %d ports in a row are free between %d and %d; stop other clusters, or use fewer clients",
		blockSize, firstPort, firstPort+blockCount*blockSize)
}

func (b *portBlock) unused() bool {
	// A child forked meanwhile would hold a probed port until it execs, which could be when a server wants it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for port := b.first; port <= b.last; port++ {
		if !canBind(port) {
			return false
		}
	}
	return true
}

// canBind avoids package net, which takes ForkLock itself on macOS.
func canBind(port int) bool {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

func (b *portBlock) release() { b.lock.Close() }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
