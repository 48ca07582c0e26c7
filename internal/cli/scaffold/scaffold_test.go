package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func find(t *testing.T, name string) Template {
	template, err := Find(name)
	must(t, err)
	return template
}

func TestAProgramFindsItsCloneOrItsRelease(t *testing.T) {
	clone, err := filepath.Abs("../../..")
	must(t, err)
	const pseudo = "v0.0.0-20261225120000-0123456789ab"
	for _, c := range []struct {
		main    debug.Module
		builtIn string
		want    Egret
	}{
		{debug.Module{Version: "(devel)"}, clone, Egret{Dir: clone}},
		{debug.Module{Version: pseudo + "+dirty"}, clone, Egret{Dir: clone}},
		{debug.Module{Version: pseudo, Sum: "h1:"}, clone, Egret{Version: pseudo}},
		{debug.Module{Version: "v1.2.0"}, egretModule, Egret{Version: "v1.2.0"}},
		{debug.Module{Version: "v1.2.0+dirty"}, egretModule, Egret{}},
		{debug.Module{Version: pseudo}, t.TempDir(), Egret{}},
	} {
		if got := origin(c.main, c.builtIn); got != c.want {
			t.Errorf("%+v in %s gives %+v", c.main, c.builtIn, got)
		}
	}
}

// publish makes a module proxy in a folder, with a release of Egret whose packages are empty.
func publish(t *testing.T, version string) {
	source, proxy, mod := t.TempDir(), t.TempDir(), []byte("module "+egretModule+"\n\ngo 1.26\n")
	for _, pkg := range []string{"engine", "engine/streamlet", "engine/enginetest", "engine/connectors/file"} {
		must(t, os.MkdirAll(filepath.Join(source, pkg), 0o755))
		must(t, os.WriteFile(filepath.Join(source, pkg, "doc.go"), []byte("package "+filepath.Base(pkg)), 0o644))
	}
	base := filepath.Join(proxy, egretModule, "@v", version)
	must(t, os.MkdirAll(filepath.Dir(base), 0o755))
	must(t, os.WriteFile(filepath.Join(source, "go.mod"), mod, 0o644))
	must(t, os.WriteFile(base+".mod", mod, 0o644))
	must(t, os.WriteFile(base+".info", []byte(`{"Version":"`+version+`"}`), 0o644))
	archive, err := os.Create(base + ".zip")
	must(t, err)
	must(t, zip.CreateFromDir(archive, module.Version{Path: egretModule, Version: version}, source))
	must(t, archive.Close())
	for name, value := range map[string]string{"GOPROXY": "file://" + proxy, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(), "GOFLAGS": os.Getenv("GOFLAGS") + " -modcacherw"} {
		t.Setenv(name, value)
	}
}

func TestAReleaseRequiresItsOwnVersion(t *testing.T) {
	publish(t, "v1.2.0")
	dir := filepath.Join(t.TempDir(), "My Shop!")
	name, _, err := find(t, "files").Write(t.Context(), dir, Egret{Version: "v1.2.0"})
	must(t, err)
	for file, want := range map[string]string{"go.mod": "require " + egretModule + " v1.2.0", "go.sum": "v1.2.0 h1:", "main.go": `engine.New("my-shop")`} {
		if text, err := os.ReadFile(filepath.Join(dir, file)); name != "my-shop" || !strings.Contains(string(text), want) {
			t.Errorf("%s of %s lacks %q (%v):\n%s", file, name, want, err, text)
		}
	}
}

func TestAProjectThatCannotFetchEgretGetsACopyWithAllThatItImports(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	for _, template := range []string{"files", "kafka"} {
		dir := t.TempDir()
		_, from, err := find(t, template).Write(t.Context(), dir, Egret{Version: "v1.3.0"})
		must(t, err)
		list := exec.Command("go", "list", "-deps", "-test", "-f", "{{.Dir}}", "./...")
		list.Dir = dir
		folders, err := list.CombinedOutput()
		if err != nil || from != (Egret{}) || !strings.Contains(string(folders), filepath.Join(dir, "sdk/engine/streamlet")) {
			t.Errorf("%s gets Egret from %+v, and go list says %v:\n%s", template, from, err, folders)
		}
	}
}

func TestAFileThatExistsIsLeftAloneAndSoIsItsFolder(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o644))
	egret, err := FindEgret("../../..")
	must(t, err)
	_, _, err = find(t, "kafka").Write(t.Context(), dir, egret)
	left, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(filepath.Join(dir, "main.go")); err == nil || string(text) != "mine" || len(left) != 1 {
		t.Errorf("the error is %v, main.go has %q, and the folder %v", err, text, left)
	}
}

func TestARefusedProjectLeavesNoFolderOfItsSDK(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte("mine"), 0o644))
	_, _, err := find(t, "cpp").Write(t.Context(), dir, Egret{})
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("the error is %v, and the folder has %v", err, left)
	}
}
