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
// session time-out, such as ?session=2s; the default is 4 s. ZooKeeper's also takes tls=true.
//
// Open contacts nothing, so that a process can start during an outage, which its first call then reports.
func Open(address string, credentials Credentials) (Manager, error) {
	if authority, ok := strings.CutPrefix(address, "zk://"); ok && strings.Contains(strings.Split(authority, "/")[0], "@") {
		return nil, errors.New("the state's address holds a login, which would be copied into every job; " +
			"remove it and set " + EnvAuth)
	}
	b, err := parseAddress(address, credentials)
	if err != nil {
		return nil, fmt.Errorf("state %q: %w", address, err)
	}
	return newClient(b), nil
}

func parseAddress(address string, credentials Credentials) (backend, error) {
	location, options, _ := strings.Cut(address, "?")
	timeout, secure, err := parseOptions(options)
	if err != nil {
		return nil, err
	}
	// Package url refuses a list of hosts.
	if rest, ok := strings.CutPrefix(location, "zk://"); ok {
		hosts, root, err := parseZooKeeper(rest)
		if err != nil {
			return nil, fmt.Errorf("%w; write it as zk://host:2181,host:2181/egret", err)
		}
		e := ensemble{hosts: hosts, timeout: timeout, dial: new(net.Dialer).DialContext, credentials: credentials}
		if secure {
			if e.tls, err = credentials.tlsConfig(); err != nil {
				return nil, err
			}
		}
		return newZooKeeper(e, root), nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Fragment != "" || !filepath.IsAbs(u.Path) {
		return nil, errors.New("write it as zk://host:2181/egret or file:///absolute/path")
	}
	if secure {
		return nil, errors.New("only ZooKeeper has TLS; remove the option")
	}
	return newFiles(u.Path, timeout), nil
}

func parseOptions(options string) (timeout time.Duration, secure bool, err error) {
	timeout = defaultSession
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == '&' }) {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "session":
			timeout, err = time.ParseDuration(value)
		case "tls":
			secure, err = strconv.ParseBool(value)
		default:
			err = errors.ErrUnsupported
		}
		if err != nil || timeout < minSession || timeout > maxSession {
			return 0, false, fmt.Errorf("the options are a session time-out from %v to %v and TLS, "+
				"as in ?session=4s&tls=true", minSession, maxSession)
		}
	}
	return timeout, secure, nil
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
