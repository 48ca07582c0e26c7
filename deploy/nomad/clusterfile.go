package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// header marks a cluster file as this command's, and the process that it belongs to.
const header = "# Written by deploy/nomad, process %d, which removes it when it stops.\n"

func clusterFilePath() (string, error) {
	home := os.Getenv("EGRET_HOME")
	if home == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set EGRET_HOME", err)
		}
		home = filepath.Join(user, ".egret")
	}
	return filepath.Abs(filepath.Join(home, "clusters", "dev.yaml"))
}

// checkVacant succeeds if there is no cluster file, or only one left by a run of this command that was killed.
func checkVacant(file string) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var pid int
	if _, err := fmt.Sscanf(string(data), header, &pid); err != nil || pid <= 0 {
		return fmt.Errorf("%s describes another cluster; rename it, or set EGRET_HOME to another folder", file)
	}
	if !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return fmt.Errorf("%s belongs to the development cluster that runs as process %d; "+
			"stop that, or set EGRET_HOME to another folder", file, pid)
	}
	return nil
}

// publish moves a cluster file to where egret looks for it. withdraw removes it, unless it has been changed.
func publish(source, file string) (withdraw func() error, err error) {
	settings, err := os.ReadFile(source)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(source); err != nil { // first, since it is file itself if the cluster runs in EGRET_HOME
		return nil, err
	}
	if err := checkVacant(file); err != nil {
		return nil, err
	}
	data := append(fmt.Appendf(nil, header, os.Getpid()), settings...)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(file, data, 0o644); err != nil {
		return nil, err
	}
	return func() error {
		if now, _ := os.ReadFile(file); !bytes.Equal(now, data) {
			return nil
		}
		return os.Remove(file)
	}, nil
}
