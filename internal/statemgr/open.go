package statemgr

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The session time-out is how long a silent holder keeps its lease from others.
const (
	defaultSession = 4 * time.Second
	minSession     = 100 * time.Millisecond
	maxSession     = 10 * time.Minute
)

// Open gives a client of the tree at zk://host:port,host:port/root or file:///absolute/path. Either may end in a
// session time-out, such as ?session=2s; the default is 4 s.
//
// Open contacts nothing, so that a process can start during an outage, which its first call then reports.
func Open(address string, _ Credentials) (Manager, error) {
	b, err := parseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("state %q: %w", address, err)
	}
	return newClient(b), nil
}

func parseAddress(address string) (backend, error) {
	location, options, _ := strings.Cut(address, "?")
	timeout, err := parseOptions(options)
	if err != nil {
		return nil, err
	}
	// Package url refuses a list of hosts.
	if rest, ok := strings.CutPrefix(location, "zk://"); ok {
		hosts, root, err := parseZooKeeper(rest)
		if err != nil {
			return nil, fmt.Errorf("%w; write it as zk://host:2181,host:2181/egret", err)
		}
		return newZooKeeper(ensemble{hosts: hosts, timeout: timeout, dial: new(net.Dialer).DialContext}, root), nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Fragment != "" || !filepath.IsAbs(u.Path) {
		return nil, errors.New("write it as zk://host:2181/egret or file:///absolute/path")
	}
	return newFiles(u.Path, timeout), nil
}

func parseOptions(options string) (time.Duration, error) {
	if options == "" {
		return defaultSession, nil
	}
	value, ok := strings.CutPrefix(options, "session=")
	timeout, err := time.ParseDuration(value)
	if !ok || err != nil || timeout < minSession || timeout > maxSession {
		return 0, fmt.Errorf("the only option is a session time-out from %v to %v, such as ?session=4s",
			minSession, maxSession)
	}
	return timeout, nil
}

func parseZooKeeper(location string) (hosts []string, root string, err error) {
	list, root, _ := strings.Cut(strings.TrimSuffix(location, "/"), "/")
	for entry := range strings.SplitSeq(list, ",") {
		if !strings.Contains(entry, ":") {
			entry += ":2181"
		}
		host, port, err := net.SplitHostPort(entry)
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 ||
			host == "" || strings.ContainsAny(host, " @") {
			return nil, "", fmt.Errorf("%q is not a host and port", entry)
		}
		hosts = append(hosts, entry)
	}
	if err := checkPath(root); err != nil {
		return nil, "", fmt.Errorf("the root after the hosts: %w", err)
	}
	return hosts, "/" + root, nil
}
