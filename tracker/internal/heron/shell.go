package heron

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Heron answers the routes in this file by running a command beside the instance.

func (s *subject) pid() (any, error) {
	in, err := s.askedInstance()
	if err != nil {
		return nil, err
	}
	c, _ := s.Container(in.Container)
	if c.PID == 0 {
		return nil, fmt.Errorf("%s is not running", in.id)
	}
	return output("pid "+in.id, fmt.Sprintln(c.PID))
}

func (s *subject) stack() (any, error) {
	in, err := s.askedInstance()
	if err != nil {
		return nil, err
	}
	text, err := s.client.Stack(s.Context(), s.Name, in.Container, in.Name)
	if err != nil {
		return nil, err
	}
	return output("stack "+in.id, text)
}

func (s *subject) heap() (any, error) {
	return nil, errors.New("an instance has no heap of its own to dump; for its container's memory, read the metric __jvm-memory-used-mb")
}

func (s *subject) askedInstance() (instance, error) {
	if err := s.require("instance"); err != nil {
		return instance{}, err
	}
	return s.instance(s.FormValue("instance"))
}

// output is JSON within a string, as Heron has it.
func output(command, stdout string) (any, error) {
	text, err := json.Marshal(object{"command": command, "stdout": stdout, "stderr": ""})
	return string(text), err
}
