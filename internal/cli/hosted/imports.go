package hosted

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// importStatement has the module after "from", if there is one, and what is imported.
var importStatement = regexp.MustCompile(`(?m)(?:^|[:;])[ \t]*(?:from[ \t]+([\pL\pN_.]+)[ \t]+)?import[ \t]+(\([^)]*|(?:\\\r?\n|[^#;\n])+)`)

var pythonComment = regexp.MustCompile(`#.*`)

// addImported adds the modules of the topology's folder that its Python files import, and those that they import.
// It reads statements and runs nothing, so it also finds an import within a function that only the nodes will call.
func (s *shipment) addImported() error {
	var queue []string
	for _, key := range sortedKeys(s.entries) {
		if name, own := strings.CutPrefix(key, filesFolder+"/"); own && isScript(name) {
			queue = append(queue, name)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, module := range imports(s.entries[path.Join(filesFolder, queue[0])].data) {
			for _, name := range moduleFiles(module, path.Dir(queue[0])) {
				if _, added := s.entries[path.Join(filesFolder, name)]; added || !s.hasFile(name) {
					continue
				}
				if err := s.add(name); err != nil {
					return err
				}
				queue = append(queue, name)
			}
		}
	}
	return nil
}

func (s *shipment) hasFile(name string) bool {
	info, err := os.Stat(filepath.Join(s.dir, name))
	return err == nil && !info.IsDir() && filepath.IsLocal(name)
}

// imports gives each dotted name in a file's import statements that may be a module.
func imports(source []byte) (modules []string) {
	for _, match := range importStatement.FindAllStringSubmatch(strings.TrimPrefix(string(source), "\ufeff"), -1) {
		from, names := match[1], pythonComment.ReplaceAllString(match[2], "")
		if from != "" && !strings.HasSuffix(from, ".") {
			from += "."
		}
		for item := range strings.SplitSeq(names, ",") {
			if words := strings.Fields(strings.Trim(item, "(\\ \t\r\n")); len(words) > 0 {
				modules = append(modules, from+words[0])
			}
		}
	}
	return modules
}

// moduleFiles gives the files that Python may run for an import in a folder: the module's, and those of its packages.
func moduleFiles(module, folder string) (files []string) {
	absolute := strings.TrimLeft(module, ".")
	roots := []string{".", folder} // the second is on the path if the importer is a script
	if dots := len(module) - len(absolute); dots > 0 {
		roots = []string{path.Join(folder, strings.Repeat("../", dots-1))}
		files = append(files, path.Join(roots[0], "__init__.py"))
	}
	for _, at := range roots {
		for part := range strings.SplitSeq(absolute, ".") {
			at = path.Join(at, part)
			files = append(files, at+".py", path.Join(at, "__init__.py"))
		}
	}
	return files
}
