package heron

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/control"
)

func (s *subject) exceptions() (any, error) {
	found, err := s.askedExceptions()
	all := []object{}
	for _, e := range found {
		all = append(all, object{
			"hostname": e.Node, "instance_id": s.heronID(e.Instance), "stack_trace": strings.TrimSpace(e.Message + "\n" + e.Stack),
			"logging":   strings.TrimSpace(string(e.Kind) + " " + e.Position),
			"firsttime": e.First.Format(time.RFC3339), "lasttime": e.Last.Format(time.RFC3339), "count": strconv.FormatUint(e.Count, 10),
		})
	}
	return all, err
}

// exceptionSummary takes for an error's class what its message has before the first colon.
func (s *subject) exceptionSummary() (any, error) {
	found, err := s.askedExceptions()
	var classes []control.Exception
	for _, e := range found { // newest first
		e.Message = e.Message[:strings.IndexAny(e.Message+":", ":\n")]
		if i := slices.IndexFunc(classes, func(c control.Exception) bool { return c.Message == e.Message }); i < 0 {
			classes = append(classes, e)
		} else if classes[i].Count += e.Count; e.First.Before(classes[i].First) {
			classes[i].First = e.First
		}
	}
	all := []object{}
	for _, c := range classes {
		all = append(all, object{
			"class_name": c.Message,
			"firsttime":  c.First.Format(time.RFC3339), "lasttime": c.Last.Format(time.RFC3339), "count": strconv.FormatUint(c.Count, 10),
		})
	}
	return all, err
}

func (s *subject) askedExceptions() ([]control.Exception, error) {
	if err := s.require("component"); err != nil {
		return nil, err
	}
	c, err := s.component(s.FormValue("component"))
	if err != nil {
		return nil, err
	}
	all, err := s.client.Exceptions(s.Context(), s.Name)
	return slices.DeleteFunc(all, func(e control.Exception) bool {
		return e.Component != c.Name || !s.allows("instance", e.Instance) && !s.allows("instance", s.heronID(e.Instance))
	}), err
}
