package devcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf16"
)

// A ZooKeeper is a standalone server that grants sessions of 1 to 60 s. Its methods must not be called concurrently.
type ZooKeeper struct {
	Address string // host:port

	// A secure server's clients need these.
	Login       string // user:password
	Certificate CertificateFiles

	dialer interface {
		DialContext(ctx context.Context, network, address string) (net.Conn, error)
	}
	java, classPath string
	data            string // the configuration and the log lie beside this folder
	ports           *portBlock
	process         *process
}

// StartZooKeeper starts a server in dir and waits until it serves. ctx bounds the start only.
func StartZooKeeper(ctx context.Context, dir string) (*ZooKeeper, error) {
	return startZooKeeper(ctx, dir, (*ZooKeeper).plainPort)
}

func (z *ZooKeeper) plainPort() (settings string, err error) {
	z.dialer = new(net.Dialer)
	return fmt.Sprintf("clientPort=%d\nclientPortAddress=127.0.0.1\n", z.ports.first), nil
}

func startZooKeeper(ctx context.Context, dir string, setUpPort func(*ZooKeeper) (string, error)) (*ZooKeeper, error) {
	java, classPath, err := findZooKeeper()
	if err != nil {
		return nil, err
	}
	data, err := filepath.Abs(filepath.Join(dir, "zookeeper"))
	if err != nil {
		return nil, err
	}
	ports, err := reservePorts()
	if err != nil {
		return nil, err
	}
	if err := claim(data); err != nil {
		ports.release()
		return nil, err
	}
	z := &ZooKeeper{Address: loopback(ports.first), java: java, classPath: classPath, data: data, ports: ports}

	port, err := setUpPort(z)
	if err != nil {
		return nil, errors.Join(err, z.Close())
	}
	// Without forceSync the data survives a killed server, though not a crashed machine.
	err = os.WriteFile(data+".cfg", fmt.Appendf(nil, `dataDir=%s
admin.enableServer=false
tickTime=500
maxSessionTimeout=60000
maxClientCnxns=0
forceSync=no
preAllocSize=1024
%s`, propertyValue(data), port), 0o644)
	if err == nil {
		err = z.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, z.Close())
	}
	return z, nil
}

// propertyValue escapes text for a Java properties file, which is not read as UTF-8.
func propertyValue(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return b.String()
}

// Start starts a stopped server again, with its address and data, and waits until it serves.
func (z *ZooKeeper) Start(ctx context.Context) error {
	if !z.process.running() {
		p, err := startProcess("ZooKeeper", z.data+".log", z.java,
			"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-cp", z.classPath, "org.apache.zookeeper.server.ZooKeeperServerMain", z.data+".cfg")
		if err != nil {
			return err
		}
		z.process = p
	}
	return z.process.await(ctx, z.serving)
}

func (z *ZooKeeper) serving(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // for a TLS handshake
	defer cancel()
	conn, err := z.dialer.DialContext(ctx, "tcp", z.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	// A server that is still starting may accept a connection and never answer it.
	if err := conn.SetDeadline(time.Now().Add(500 * time.Millisecond)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	reply, err := io.ReadAll(conn)
	if strings.Contains(string(reply), "Mode: standalone") {
		return nil
	}
	return errors.Join(fmt.Errorf("it answers %q", reply), err)
}

// Stop kills the server and keeps its data.
func (z *ZooKeeper) Stop() { z.process.kill() }

// PID gives the server's process id. It is the last one's while the server is stopped.
func (z *ZooKeeper) PID() int { return z.process.cmd.Process.Pid }

// Close stops the server and removes its data. Later calls do nothing.
func (z *ZooKeeper) Close() error {
	if z.ports == nil {
		return nil
	}
	z.Stop()
	z.ports.release()
	z.ports = nil
	return os.RemoveAll(z.data)
}

func findZooKeeper() (java, classPath string, err error) {
	classPath = os.Getenv("EGRET_ZOOKEEPER_CLASSPATH")
	if classPath == "" {
		classPath = packagedClassPath()
	}
	if classPath == "" {
		return "", "", fmt.Errorf("ZooKeeper is %w; install Debian's or Homebrew's package zookeeper, "+
			"or set EGRET_ZOOKEEPER_CLASSPATH to its jars, such as '/opt/zookeeper/lib/*'", ErrNotInstalled)
	}
	// Homebrew's Java comes first, because macOS has a stand-in on PATH that only asks for one to be installed.
	for _, name := range []string{"/opt/homebrew/opt/openjdk/bin/java", "/usr/local/opt/openjdk/bin/java", "java"} {
		if java, err := exec.LookPath(name); err == nil {
			return java, classPath, nil
		}
	}
	return "", "", fmt.Errorf("java, which ZooKeeper needs, is %w; put it on PATH", ErrNotInstalled)
}

func packagedClassPath() string {
	const debian = "/usr/share/java/zookeeper.jar" // its manifest names all that it needs but a logger and parts of Netty
	if _, err := os.Stat(debian); err == nil {
		more := []string{debian, "slf4j-simple.jar", "netty-codec.jar", "netty-resolver.jar", "netty-transport-native-unix-common.jar"}
		return strings.Join(more, ":/usr/share/java/")
	}
	for _, prefix := range []string{"/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"} {
		jars := prefix + "/opt/zookeeper/libexec"
		if _, err := os.Stat(jars); err == nil {
			return jars + "/*:" + jars + "/lib/*"
		}
	}
	return ""
}
