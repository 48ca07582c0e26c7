//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

// The example is built within the template's project, so that the library is compiled once.
func TestTheCppTemplateWorksAsItSaysAndTheCppExampleIsExact(t *testing.T) {
	s, project, output := useTemplate(t, "cpp", "topology.yaml")
	demoWant(t, output, `100% tests passed`)
	s.shell(project, "egret kill local my-shop --purge")

	book, source := prose(3000), s.copyExample("cpp")
	s.writeBook("book", book)
	s.shell(project, fmt.Sprintf(`rm -rf '%s/build'; echo 'add_subdirectory("%[1]s" "%[1]s/build")' >> CMakeLists.txt
		cmake -B build; cmake --build build --target wordcount`, source))
	b := bookRun{s.submitFile("cpp", filepath.Join(source, "topology.yaml"), "--",
		"input="+s.path("books"), "output="+s.path("counts")), book}
	b.awaitFinished()
	b.checkCounts()
}
