package tracker

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A description is openapi.yaml, ready to check requests and replies against.
type description struct {
	document   any
	operations *http.ServeMux // tells which one a request is for
	patterns   []string

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var described = sync.OnceValues(func() (*description, error) {
	document, err := openAPI(nil)
	if err != nil {
		return nil, err
	}
	d := &description{document: document, operations: http.NewServeMux(), compiler: jsonschema.NewCompiler()}
	for path, item := range at(document, "paths").(map[string]any) {
		for method := range item.(map[string]any) {
			if pattern := strings.ToUpper(method) + " " + path; method != "parameters" {
				d.operations.Handle(pattern, http.NotFoundHandler())
				d.patterns = append(d.patterns, pattern)
			}
		}
	}
	d.compiler.AssertFormat()
	return d, d.compiler.AddResource("openapi.json", document)
})

// resolve follows a value's $ref, if it has one, and gives where it is then.
func (d *description) resolve(path ...string) []string {
	if ref, ok := at(at(d.document, path...), "$ref").(string); ok {
		return strings.Split(ref, "/")[1:]
	}
	return path
}

// conforms checks that a request's parameters are described, and that its reply is as described.
func conforms(request *http.Request, r reply) error {
	d, err := described()
	if err != nil {
		return err
	}
	_, pattern := d.operations.Handler(request)
	method, path, ok := strings.Cut(pattern, " ")
	if !ok {
		return errors.New("it has no such operation")
	}
	operation := []string{"paths", path, strings.ToLower(method)}
	unknown := request.URL.Query()
	for _, owner := range [][]string{operation[:2], operation} {
		parameters, _ := at(at(d.document, owner...), "parameters").([]any)
		for i := range parameters {
			unknown.Del(at(at(d.document, d.resolve(slices.Concat(owner, []string{"parameters", strconv.Itoa(i)})...)...), "name").(string))
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("it lacks the parameters %v", slices.Collect(maps.Keys(unknown)))
	}

	response := slices.Concat(operation, []string{"responses", strconv.Itoa(r.status)})
	if at(d.document, response...) == nil && r.status != http.StatusOK {
		response[len(response)-1] = "default"
	}
	kind, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
	content := append(d.resolve(response...), "content", kind)
	if at(d.document, content...) == nil {
		return fmt.Errorf("it has no reply %d of the type %q", r.status, kind)
	} else if r.json == nil {
		return nil
	}
	pointer := "openapi.json#"
	for _, key := range append(content, "schema") {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	schema, err := d.compiler.Compile(pointer)
	if err != nil {
		return err
	}
	return schema.Validate(r.json)
}

func TestOpenAPIDescribesEveryRouteAndNoOther(t *testing.T) {
	d, err := described()
	must(t, err)
	tracker := New(Config{})
	defer tracker.Close()
	unserved := slices.Clone(d.patterns)
	for _, route := range tracker.routes() {
		if !slices.Contains(d.patterns, route.Pattern) {
			t.Errorf("openapi.yaml lacks %s", route.Pattern)
		}
		unserved = slices.DeleteFunc(unserved, func(pattern string) bool { return pattern == route.Pattern })
	}
	if len(unserved) > 0 {
		t.Errorf("there is no route for %q", unserved)
	}
}

// Each operation is asked with all of its parameters that are required, and some that are not.
func TestEveryOperationAnswersAsDescribed(t *testing.T) {
	d, err := described()
	must(t, err)
	hotInstance(t)
	examples := url.Values{
		"cluster": {"local"}, "environ": {"default"}, "role": {"default"}, "topology": {"words"}, "component": {"check"},
		"instance": {"check-0"}, "container": {"1"}, "metricname": {"__execute-count/default"}, "seconds": {"1"},
		"starttime": {"0"}, "endtime": {"60"}, "start": {"0"}, "end": {"60"}, "step": {"15"}, "query": {"1"}, "match[]": {"up"},
	}
	names := strings.NewReplacer("{cluster}", "local", "{role}", "default", "{env}", "default", "{name}", "words", "{instance}", "check-0")
	for _, pattern := range d.patterns {
		method, path, _ := strings.Cut(pattern, " ")
		form := url.Values{}
		for _, owner := range [][]string{{"paths", path, "parameters"}, {"paths", path, "get", "parameters"}} {
			parameters, _ := at(d.document, owner...).([]any)
			for i := range parameters {
				parameter := at(d.document, d.resolve(append(owner, strconv.Itoa(i))...)...)
				if name := at(parameter, "name").(string); at(parameter, "in") == "query" {
					form[name] = examples[name]
				}
			}
		}
		if strings.HasSuffix(path, "filedata") || strings.HasSuffix(path, "filedownload") {
			form.Set("path", "log-files/container_1.log.0")
		}
		var r reply
		if method == http.MethodPost {
			r = send(t, method, path, form.Encode())
		} else {
			r = get(t, names.Replace(path)+"?"+form.Encode())
		}
		if succeeds := at(d.document, "paths", path, "get", "responses", "200") != nil; succeeds != (r.status == http.StatusOK) {
			t.Errorf("%s: got %d: %s", pattern, r.status, r.text)
		}
	}
}

func TestAReplyWithAFieldThatIsNotDescribedDoesNotConform(t *testing.T) {
	r := get(t, words)
	at(r.json, "components", "0", "instances", "0").(map[string]any)["novelty"] = 1
	request, err := http.NewRequest(http.MethodGet, rig.url+words, nil)
	must(t, err)
	if err := conforms(request, r); err == nil || !strings.Contains(err.Error(), "novelty") {
		t.Errorf("got %v, want the field named", err)
	}
}
