package deploy

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"feddns.io/feddns/test/rig"
)

// reuseCache has make compile as this test was compiled. A static build shares no package with
// that, and would take minutes; the workflow's dist job makes the real one.
func reuseCache() string {
	command := "RELEASE_BUILD=go build"
	info, _ := debug.ReadBuildInfo()
	for _, flag := range []string{"-race", "-trimpath"} {
		if slices.Contains(info.Settings, debug.BuildSetting{Key: flag, Value: "true"}) {
			command += " " + flag
		}
	}
	return command
}

func TestUnpackedArchiveRunsTheMainJob(t *testing.T) {
	t.Parallel()
	dist, home := t.TempDir(), t.TempDir()
	output(t, "make", "dist", reuseCache(), "VERSION=v9.8.7", "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)

	name := "feddns_v9.8.7_" + runtime.GOOS + "_" + runtime.GOARCH
	archive := filepath.Join(dist, name+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(readFile(t, archive))), name)
	if got := readFile(t, filepath.Join(dist, "SHA256SUMS")); got != want {
		t.Errorf("SHA256SUMS is %q, want %q", got, want)
	}
	output(t, "tar", "-xzf", archive, "-C", home)
	home = filepath.Join(home, name)
	wantText(t, output(t, filepath.Join(home, "feddns"), "version"), "v9.8.7")
	wantText(t, readFile(t, filepath.Join(home, "LICENSE")), "Apache License", "Version 2.0")
	output(t, rig.Tool(t, "helm"), "lint", "--strict", filepath.Join(home, chart), "--set", "zoneName=example.com")

	dnsAddr, httpAddr := rig.Addr(t), rig.Addr(t)
	cmd := exec.Command("./feddns", "run", "--zone-name", "example.com", "--manifests", "examples", "--dns-listen", dnsAddr, "--http-listen", httpAddr)
	cmd.Dir, cmd.Env = home, rig.Env(t)
	process := rig.StartCommand(t, cmd)
	process.Await(t, "/ready", func() error { return rig.HasStatus("http://"+httpAddr+"/ready", http.StatusOK) })
	must(t, rig.HasStatus("http://"+httpAddr+"/", http.StatusOK))

	const europe = "web.shop.global.svc.europe-west1.example.com"
	rig.WaitAnswer(t, dnsAddr, europe, dns.TypeA, "203.0.113.10")
	manifest := filepath.Join(home, "examples", "eu-1", "web.yaml")
	rig.WriteFile(t, manifest, strings.ReplaceAll(readFile(t, manifest), "ready: true", "ready: false"))
	rig.WaitAnswer(t, dnsAddr, europe, dns.TypeA, "CNAME web.shop.global.svc.example.com")
	if code := process.Stop(t); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
}

// There may be no container engine, so this follows the Dockerfile by hand: from the files that
// .dockerignore admits, its build command must make the files that the image copies.
func TestDockerfileBuildsFromItsContext(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	for _, admitted := range submatches(`(?m)^!(.*)$`, readFile(t, ".dockerignore")) {
		must(t, fs.WalkDir(os.DirFS(rig.Root(t)), admitted, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				rig.WriteFile(t, filepath.Join(source, path), readFile(t, path))
			}
			return err
		}))
	}
	dockerfile := readFile(t, "Dockerfile")
	commands := submatches(`(?m)^RUN (.*make .*)$`, dockerfile)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(commands, "\n"))
	cmd.Dir = source
	cmd.Env = append(os.Environ(), reuseCache(), "TARGETOS="+runtime.GOOS, "TARGETARCH="+runtime.GOARCH, "VERSION=v9.8.7")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", commands, err, out)
	}
	copied := map[string]string{}
	for _, path := range submatches(` /src/(\S+)`, dockerfile) {
		copied[filepath.Base(path)] = filepath.Join(source, path)
	}
	wantText(t, output(t, copied["feddns"], "version"), "v9.8.7")
	wantText(t, readFile(t, copied["LICENSE"]), "Apache License")

	goVersion := submatches(`(?m)^go (\d+\.\d+)`, readFile(t, "go.mod"))[0]
	wantText(t, dockerfile, " golang:"+goVersion+" ")
}
