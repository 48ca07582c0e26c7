package multilang

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
)

// taskID gives an instance's id as shells see it. A shell learns the ids once, so they follow from the instance's
// name, and stay the same through moves and rescales. They start at 1, as 0 stands for none.
func taskID(a instance.Address) int { return 1 + a.Component*plan.MaxParallelism + a.Index }

func addressOf(task int) instance.Address {
	return instance.Address{Component: (task - 1) / plan.MaxParallelism, Index: (task - 1) % plan.MaxParallelism}
}

type object = map[string]any

// put sets o[outer][inner].
func put(o map[string]object, outer, inner string, value any) {
	if o[outer] == nil {
		o[outer] = object{}
	}
	o[outer][inner] = value
}

func (s *session) handshake() object {
	return object{"conf": s.conf(), "context": s.topologyContext(), "pidDir": s.pidDir}
}

// conf gives the configuration. Egret's is all text, and shells expect Storm's types, so what is JSON is sent as such.
func (s *session) conf() object {
	conf, settings := object{}, s.env.Settings()
	setting, _ := s.env.Setting()
	for key, text := range setting.Config {
		if conf[key] = text; json.Valid([]byte(text)) && !strings.HasPrefix(text, `"`) {
			conf[key] = json.RawMessage(text)
		}
	}
	for key, value := range s.command.Parameters {
		conf[key] = value
	}
	conf["topology.name"] = s.env.Topology()
	conf["topology.message.timeout.secs"] = wholeSeconds(settings.MessageTimeout)
	conf["topology.max.spout.pending"] = settings.MaxSpoutPending
	if s.tickEvery > 0 {
		conf[keyTick] = wholeSeconds(s.tickEvery)
	}
	return conf
}

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func (s *session) topologyContext() object {
	logical, physical := s.env.Plans()
	tasks, outputs := object{}, object{}
	targets, sources, sourceFields := map[string]object{}, map[string]object{}, map[string]object{}
	for i, name := range s.names {
		outputs[name] = s.streams[i].Fields()
	}
	for i, c := range logical.Components {
		for _, task := range physical.Components[i].Staying() {
			tasks[strconv.Itoa(taskID(instance.Address{Component: i, Index: task.Index}))] = c.Name
		}
		for j, in := range c.Inputs {
			if c.Name == s.Name() {
				put(sources, in.From, in.Stream, grouping(in.Grouping))
				put(sourceFields, in.From, in.Stream, s.inputs[j])
			} else if in.From == s.Name() && outputs[in.Stream] != nil {
				put(targets, in.Stream, c.Name, grouping(in.Grouping))
			}
		}
	}
	return object{
		"taskid":                   taskID(instance.Address{Component: logical.Index(s.Name()), Index: s.env.Index}),
		"componentid":              s.Name(),
		"task->component":          tasks,
		"streams":                  append([]string{}, s.names...),
		"stream->outputfields":     outputs,
		"stream->target->grouping": targets,
		"source->stream->grouping": sources,
		"source->stream->fields":   sourceFields,
	}
}

func grouping(g plan.Grouping) object {
	switch g {
	case plan.Global: // Storm's is a grouping by no fields
		return object{"type": "FIELDS", "fields": []string{}}
	case plan.Custom:
		return object{"type": "CUSTOM_SERIALIZED"}
	}
	return object{"type": strings.ToUpper(strings.ReplaceAll(string(g), "-", "_"))}
}
