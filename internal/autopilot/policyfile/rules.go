package policyfile

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/egret-stream/egret/internal/metricscache"
)

const (
	namePattern   = `^[\p{L}\p{N}][\p{L}\p{N}_.:-]{0,62}$`
	headerPattern = "^[A-Za-z0-9!#$%&'*+.^_`|~-]+$"
)

// checkRules also fills in their defaults.
func (at place) checkRules(rules []Rule) {
	if !at.checkCount("rules", len(rules), maxRules) {
		return
	}
	for i := range rules {
		r, at := &rules[i], at.in(i)
		switch {
		case r.Name == "":
			at.in("name").errorf(`the rule has no name; add one, as in "name: database-is-slow"`)
		case slices.ContainsFunc(rules[:i], func(earlier Rule) bool { return earlier.Name == r.Name }):
			at.in("name").errorf("an earlier rule is called %.60q too; rename one of them", r.Name)
		case slices.Contains(at.known.events(), r.Name):
			at.in("name").errorf("%q is the name of a diagnosis, action or outcome; choose another", r.Name)
		default:
			at.in("name").checkSpelling(r.Name)
		}
		if strings.TrimSpace(r.Expr) == "" {
			at.in("expr").errorf(`the rule has no expr; add PromQL, as in "expr: max(replication_lag_seconds) > 10"`)
		} else if err := metricscache.CheckQuery(r.Expr); err != nil {
			at.in("expr").errorf("expr: %v", err)
		}
		at.in("source").checkSource(r.Source)
		at.checkNumber("for", r.For.Seconds(), spanOf("rules", "for"))
		at.in("on_error").checkName("on_error", string(r.OnError), onErrors())
		r.OnError = cmp.Or(r.OnError, Keep)
		at.in("then").checkThen(&r.Then)
	}
}

func (at place) checkSpelling(name string) {
	if !regexp.MustCompile(namePattern).MatchString(name) {
		at.errorf("%.70q cannot be a name; begin with a letter or digit, and use at most 63 of them or of _ . : -", name)
	}
}

func (at place) checkThen(then *Then) {
	for i, action := range then.Forbid {
		at.in("forbid", i).checkName("action", action, append(forbiddable(), at.known.Resolvers...))
	}
	if at.in("symptom").isSet() {
		at.in("symptom").checkSpelling(then.Symptom)
	}
	then.given = at.in("limits").checkLimits(then.Limits)
	if !then.Notify && !at.setsAny("forbid", "symptom", "limits", "notify") {
		at.errorf(`the rule has no effect; give it "then" with forbid, symptom, limits or notify`)
	}
}

func (at place) checkSource(s Source) {
	switch {
	case at.in("url").isSet():
		at.in("url").checkURL(s.URL, "/api/v1/query", "/api/v1", "/graph", "/query")
	case s.CAFile != "" || len(s.Headers) > 0:
		at.errorf("the source has no url; add that of a Prometheus, or remove source to use the topology's own metrics")
	}
	if s.CAFile != "" && strings.HasPrefix(strings.ToLower(s.URL), "http://") {
		at.in("ca_file").errorf("ca_file has no effect on an http:// url; use https://, or remove ca_file")
	}
	for name, value := range s.Headers {
		if !regexp.MustCompile(headerPattern).MatchString(name) {
			at.in("headers", name).errorf("this cannot be the name of a header; use letters, digits and -")
		} else if strings.ContainsFunc(value, unicode.IsControl) {
			at.in("headers", name).errorf("the header %s has a line break or control character; put it on one line", name)
		}
	}
}

// checkURL never quotes the URL, which may hold a secret. The endings are paths that people paste after a server's URL.
func (at place) checkURL(text string, endings ...string) {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		at.errorf("this is not an HTTP URL; write http://host:port or https://host/path, " +
			"with any special characters %%-encoded")
		return
	}
	for _, ending := range endings {
		if strings.HasSuffix(strings.TrimRight(u.Path, "/"), ending) {
			at.errorf("this must be the URL of the server itself; remove %s from it", ending)
			return
		}
	}
}

func (k *Known) events() []string { return slices.Concat(events(), k.Diagnoses, k.Resolvers) }

// checkReceivers also makes the rules that they name notify.
func (at place) checkReceivers(receivers []Receiver, rules []Rule) {
	if !at.checkCount("receivers", len(receivers), maxReceivers) {
		return
	}
	names := at.known.events()
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	for i, r := range receivers {
		at := at.in(i)
		switch webhook, alertmanager := at.in("webhook"), at.in("alertmanager"); {
		case webhook.isSet() && alertmanager.isSet():
			alertmanager.errorf(`a receiver cannot have both webhook and alertmanager; begin each with its own "- "`)
		case webhook.isSet():
			webhook.checkURL(r.Webhook)
		case alertmanager.isSet():
			alertmanager.checkURL(r.Alertmanager, "/api/v2/alerts", "/api/v1/alerts", "/api/v2")
		default:
			at.errorf("the receiver has no URL; give it webhook or alertmanager")
		}
		for j, name := range r.On {
			at.in("on", j).checkName("diagnosis, action, outcome or rule", name, names)
		}
		for j := range rules {
			rules[j].Then.Notify = rules[j].Then.Notify || slices.Contains(r.On, rules[j].Name)
		}
	}
}
