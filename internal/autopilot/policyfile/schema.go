package policyfile

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	decimalPattern  = `(\d+\.?\d*|\.\d+)`
	durationPattern = `^(` + decimalPattern + ` *(ms|us|µs|ns|[smhdwy]) *)+$`
	percentPattern  = `^` + decimalPattern + ` *%$`
)

// A shape is a JSON Schema.
type shape map[string]any

// Schema returns a JSON Schema of the policy file, with which editors complete and explain its keys. It cannot know a
// topology's names or judge cron and PromQL, so [Parse] has the last word.
func Schema() []byte {
	keys := termsKeys(true)
	keys["version"] = shape{"description": "The version of this format.", "enum": []int{1}, "default": 1}
	keys["detectors"] = detectorsShape()
	keys["resolvers"] = resolversShape()
	keys["schedule"] = list("Recurring windows with terms of their own. Later ones override earlier ones.",
		windowShape()).with("maxItems", maxWindows)
	keys["rules"] = list("PromQL conditions that change the terms while they hold.",
		ruleShape()).with("maxItems", maxRules)
	keys["notify"] = list("Who is told what the autopilot finds and does.",
		receiverShape()).with("maxItems", maxReceivers)

	schema := object("What the autopilot aims for and what it may do. Every key is optional.", keys).
		with("$schema", "http://json-schema.org/draft-07/schema#").
		with("title", "Egret policy").
		with("patternProperties", shape{"^x-": shape{"description": "Holds a YAML anchor for use elsewhere."}})
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(schema); err != nil {
		panic(err)
	}
	return []byte(out.String())
}

// termsKeys are those that a window may override. They have defaults only at the top of the file.
func termsKeys(top bool) shape {
	d := Default()
	key := func(section, name, description string, byDefault float64) shape {
		s := spanOf(section, name)
		out := quantity(description, s)
		if top {
			out["default"] = s.format(byDefault)
		}
		return out
	}
	mode := oneOf("auto acts, advise decides and records but changes nothing, and off does neither.", modes())
	if top {
		mode["default"] = d.Mode
	}
	return shape{
		"mode": mode,
		"objectives": object("What the autopilot aims for.", shape{
			"max_lag": key("objectives", "max_lag", "The age that the oldest unread input should stay within.",
				d.Objectives.MaxLag.Seconds()),
			"utilization": key("objectives", "utilization", "The share of time busy that components are sized for.",
				d.Objectives.Utilization),
			"catch_up": key("objectives", "catch_up", "The time allowed for working off a backlog.",
				d.Objectives.CatchUp.Seconds()),
		}),
		"limits": limitsShape(),
		"scale_up": object("Restrains growth.", shape{
			"for": key("scale_up", "for", "How long a shortfall must last, unless it is plain or max_lag is at risk.",
				d.ScaleUp.For.Seconds()),
		}),
		"scale_down": object("Restrains shrinking.", shape{
			"for": key("scale_down", "for", "How long a surplus must last.", d.ScaleDown.For.Seconds()),
			"max_step": key("scale_down", "max_step", "The share of a component's instances that may go at once.",
				d.ScaleDown.MaxStep),
		}),
	}
}

func limitsShape() shape {
	component := object("The limits of one component.", shape{
		"min": count("The fewest instances.", spanOf("components", "min")),
		"max": count("The most instances.", spanOf("components", "max")),
		"max_rate": quantity("Tuples a second that its instances together may be able to do.",
			spanOf("components", "max_rate")),
	})
	return object("Bounds on the topology's size. In all of them, 0 means no limit.", shape{
		"containers": object("The number of containers.", shape{
			"min": count("The fewest containers.", spanOf("containers", "min")),
			"max": count("The most containers.", spanOf("containers", "max")),
		}),
		"components": object("Limits by the name of a component.", shape{}).with("additionalProperties", component),
	})
}

func detectorsShape() shape {
	keys := shape{}
	for _, d := range detectors {
		above := quantity("The threshold: "+d.meaning+".", d.span).with("default", d.above)
		if d.span.unit == seconds {
			above["minimum"], above["maximum"] = d.span.least, d.span.most
		}
		keys[d.name] = object("Measures: "+d.meaning+".", shape{"above": above})
	}
	own := object("A detector of the topology's own.", shape{
		"above": shape{"description": "The threshold.", "type": []string{"number", "string"}, "pattern": percentPattern},
	})
	return object("When each detector reports its symptom.", keys).with("additionalProperties", own)
}

func resolversShape() shape {
	allowance := object("Restrains one kind of action.", shape{
		"mode":         oneOf("The more cautious of this and the policy's mode applies.", modes()),
		"max_per_hour": count("The most actions in an hour; 0 for no limit.", spanOf("resolvers", "max_per_hour")),
	})
	keys := shape{}
	for _, name := range resolvers() {
		keys[name] = shape{"$ref": "#/properties/resolvers/additionalProperties"}
	}
	return object("Modes and budgets, by action.", keys).with("additionalProperties", allowance)
}

func windowShape() shape {
	keys := termsKeys(false)
	keys["limits"] = shape{"$ref": "#/properties/limits"}
	keys["cron"] = text("When the window opens: minute, hour, day of month, month and day of week.").
		with("examples", []string{"30 8 * * mon-fri", "@daily"})
	keys["zone"] = text("The IANA time zone of cron, such as Europe/Berlin.").with("default", "UTC")
	keys["for"] = quantity("How long the window stays open.", spanOf("schedule", "for"))
	return object("A window, which overrides only the keys that it gives.", keys).
		with("required", []string{"cron", "for"})
}

func ruleShape() shape {
	return object("A rule.", shape{
		"name": text("The rule's name in the journal and in notifications."),
		"expr": text("PromQL, which holds while it gives any series."),
		"source": object("A Prometheus to ask instead of the topology's own metrics.", shape{
			"url":     link("The server's URL, without /api/v1."),
			"ca_file": text("A PEM file, on the master's machine, of the authorities to trust."),
			"headers": object("HTTP headers to send.", shape{}).with("additionalProperties",
				shape{"description": "The header's value.", "type": []string{"string", "number", "boolean"}}),
		}),
		"for": quantity("How long one series must last before the rule fires.", spanOf("rules", "for")),
		"on_error": oneOf("Without an answer, keep the rule as it was, count it as holding (fire) or as not (ignore).",
			onErrors()).with("default", Keep),
		"then": object("What applies while the rule fires.", shape{
			"forbid":  list("Actions that are not taken.", suggested("An action, scale_up or scale_down.", forbiddable())),
			"symptom": text("A symptom to raise."),
			"limits":  shape{"$ref": "#/properties/limits"},
			"notify":  shape{"description": "Whether receivers are told.", "type": "boolean"},
		}),
	}).with("required", []string{"name", "expr"})
}

func receiverShape() shape {
	return object("A receiver, with either webhook or alertmanager.", shape{
		"webhook":      link("A URL that gets one JSON POST for each event."),
		"alertmanager": link("An Alertmanager's URL, without /api/v2."),
		"on": list("The events to send; all if it is left out.",
			suggested("A diagnosis, action, outcome or rule.", events())),
	}).with("oneOf", []shape{{"required": []string{"webhook"}}, {"required": []string{"alertmanager"}}})
}

func (s shape) with(keyword string, value any) shape {
	s[keyword] = value
	return s
}

// object allows null, which is what a key has when all below it is commented out. So does list.
func object(description string, keys shape) shape {
	return shape{
		"description": description, "type": []string{"object", "null"}, "properties": keys, "additionalProperties": false,
	}
}

func list(description string, item shape) shape {
	return shape{"description": description, "type": []string{"array", "null"}, "items": item}
}

func text(description string) shape { return shape{"description": description, "type": "string"} }

func link(description string) shape { return text(description).with("pattern", "^https?://") }

func oneOf(description string, words []string) shape { return text(description).with("enum", words) }

// suggested allows other words too, since a topology may add its own.
func suggested(description string, words []string) shape {
	return text(description).with("examples", words)
}

func count(description string, s span) shape { return quantity(description, s).with("type", "integer") }

func quantity(description string, s span) shape {
	out := shape{
		"description": fmt.Sprintf("%s From %s.", description, s),
		"type":        []string{"number", "string"}, "minimum": s.least, "maximum": s.most,
	}
	switch s.unit {
	case number:
		out["type"] = "number"
	case share:
		out["pattern"] = percentPattern
	case seconds: // only 0 needs no unit
		out["pattern"], out["maximum"] = durationPattern, 0
	}
	return out
}
