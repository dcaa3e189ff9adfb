//go:build unix

// Package awstest starts stand-ins for AWS on loopback: MinIO for S3, and moto for the other services.
package awstest

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/hoist-data/hoist/shared/awsconfig"
)

// The stand-ins' account.
const (
	Region    = "us-east-1"
	Account   = "123456789012"
	AccessKey = "dummy-key"
	SecretKey = "dummy-secret"
)

// Tool returns a program's path. It skips the test if that is missing, unless HOIST_TEST_NO_SKIP is set.
func Tool(t testing.TB, name string) string {
	t.Helper()
	home, _ := os.UserHomeDir()
	own := filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "hoist", "aws")
	path, err := exec.LookPath(filepath.Join(cmp.Or(os.Getenv("HOIST_TEST_AWS_TOOLS"), own), "bin", name))
	if err != nil && os.Getenv("HOIST_TEST_NO_SKIP") == "" {
		t.Skipf("%s was not found: make test installs it where there are a conda client and npm", name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Environment has nothing of the user's own AWS configuration, and leads only to the endpoint.
func Environment(endpoint string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "AWS_ENDPOINT_URL=" + endpoint, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_REGION=" + Region, "AWS_DEFAULT_REGION=" + Region,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Config is for the test's own clients.
func Config(endpoint string) aws.Config {
	return awsconfig.Tune(aws.Config{Region: Region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, "")})
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Process is a server that a test has started.
type Process struct {
	*exec.Cmd
	// Log is the file that has its output.
	Log    string
	Exited chan struct{}
}

// Start returns once the program listens at the address. The program, and any that it starts, end with the test.
func Start(t testing.TB, address string, environment []string, words ...string) (Process, error) {
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		return Process{}, err
	}
	defer log.Close()
	p := Process{Cmd: exec.CommandContext(t.Context(), words[0], words[1:]...), Log: log.Name(), Exited: make(chan struct{})}
	p.Env, p.Stdout, p.Stderr, p.SysProcAttr = environment, log, log, &syscall.SysProcAttr{Setpgid: true}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	if err := p.Start(); err != nil {
		return p, err
	}
	go func() { _ = p.Wait(); close(p.Exited) }()
	t.Cleanup(func() { <-p.Exited })
	for {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			return p, conn.Close()
		}
		select {
		case <-p.Exited:
			output, _ := os.ReadFile(p.Log)
			return p, fmt.Errorf("%s ended: %s", words[0], output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Moto returns the endpoint of a new server. Its state machines call Lambda at callbackPort, if that is not zero.
func Moto(t testing.TB, callbackPort int) string {
	t.Helper()
	address := FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	environment := append(Environment("http://"+address), "MOTO_PORT="+strconv.Itoa(callbackPort))
	if _, err := Start(t, address, environment, Tool(t, "moto_server"), "-H", host, "-p", port); err != nil {
		t.Fatal(err)
	}
	return "http://" + address
}

// MinIO returns the endpoint of a new server.
func MinIO(t testing.TB) string {
	t.Helper()
	address, data := FreeAddress(t), t.TempDir()
	environment := []string{
		"HOME=" + data, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	if _, err := Start(t, address, environment, Tool(t, "minio"), "server", "--quiet", "--address", address, filepath.Join(data, "objects")); err != nil {
		t.Fatal(err)
	}
	ready, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/minio/health/cluster", nil)
	for status := 0; err == nil && status != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		var reply *http.Response
		if reply, err = http.DefaultClient.Do(ready); err == nil {
			status, err = reply.StatusCode, reply.Body.Close()
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return "http://" + address
}
