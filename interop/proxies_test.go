//go:build interop

package interop

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// front is the port of a proxy. It is opened first, since the servers behind it must know their public origin.
// The proxy inherits the socket, so nothing else can take the port meanwhile.
type front struct {
	origin string
	socket *os.File
}

func newFront(t *testing.T) front {
	t.Helper()
	var config net.ListenConfig
	config.SetMultipathTCP(false) // nginx 1.30 drops an inherited socket of that protocol.
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	return front{"http://" + listener.Addr().String(), socket}
}

const nginxConfig = `
daemon off;
user root; # Any other user is kept. Without this, root's workers could not read the test's directory.
pid nginx.pid;
error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	proxy_cache_path cache keys_zone=replies:1m;
	limit_req_zone $binary_remote_addr zone=slow:1m rate=2r/s;
	upstream app { server {app}; }
	server {
		listen {front};
		proxy_http_version 1.1;
		proxy_set_header Host $http_host;
		location = /ready { return 200; }
		{rules}
	}
}`

// nginx serves the front with these directives in its server block, where the upstream "app" is the given origin.
func (f front) nginx(t *testing.T, rules, app string) {
	t.Helper()
	config := strings.NewReplacer("{front}", address(f.origin), "{app}", address(app), "{rules}", rules).Replace(nginxConfig)
	dir := t.TempDir()
	cmd := exec.Command("nginx", "-e", "stderr", "-p", dir, "-c", writeConfig(t, dir, config))
	cmd.Env = append(os.Environ(), "NGINX=3;") // the sockets that it inherits
	f.run(t, cmd)
}

const haproxyConfig = `
global
	maxconn 200
defaults
	mode http
	timeout connect 1m
	timeout client 1m
	timeout server 1m
listen app
	bind fd@3
	monitor-uri /ready
	balance roundrobin
`

// haproxy serves the front with these rules, and takes turns among the given origins.
func (f front) haproxy(t *testing.T, rules string, replicas ...string) {
	t.Helper()
	config := haproxyConfig + rules + "\n"
	for _, origin := range replicas {
		config += "server " + address(origin) + " " + address(origin) + "\n"
	}
	f.run(t, exec.Command("haproxy", "-db", "-f", writeConfig(t, t.TempDir(), config)))
}

// run hands the socket to the proxy, waits until that answers, and ends it with the test.
func (f front) run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var log strings.Builder
	cmd.ExtraFiles, cmd.Stderr = []*os.File{f.socket}, &log
	must(t, cmd.Start())
	f.socket.Close()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s:\n%s", cmd, &log)
		}
	})
	client := http.Client{Timeout: patience}
	ready, err := client.Get(f.origin + "/ready")
	must(t, err)
	ready.Body.Close()
}

func writeConfig(t *testing.T, dir, config string) string {
	t.Helper()
	path := filepath.Join(dir, "proxy.conf")
	must(t, os.WriteFile(path, []byte(config), 0o600))
	return path
}

func address(origin string) string { return strings.TrimPrefix(origin, "http://") }
