// Package proctree finds the processes that a process has started. Only Linux tells.
package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Descendants gives a process's children, theirs, and so on, each before its own. One that starts or ends meanwhile
// may be left out.
func Descendants(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
	for _, name := range lists {
		list, _ := os.ReadFile(name) // the thread may have ended
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(append(pids, child), Descendants(child)...)
			}
		}
	}
	return pids
}
