// Package proctree finds the threads and processes that a process has started. Only Linux tells.
package proctree

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Descendants gives a process's children, theirs, and so on, each before its own. One that starts or ends meanwhile
// may be left out.
func Descendants(pid int) (pids []int) {
	for _, thread := range Threads(pid) {
		list, _ := os.ReadFile(thread + "/children") // the thread may have ended
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(append(pids, child), Descendants(child)...)
			}
		}
	}
	return pids
}

// Threads gives the folder of each of a process's threads. A pattern for their files would list every folder, which
// costs many times what reading the files does.
func Threads(pid int) (folders []string) {
	parent := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(parent) // the process may have ended
	for _, thread := range threads {
		folders = append(folders, parent+thread.Name())
	}
	return folders
}
