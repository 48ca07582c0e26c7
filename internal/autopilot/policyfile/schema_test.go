package policyfile

import (
	"bytes"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/healthmgr/policy"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("policy.schema.json", doc); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("policy.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, data []byte) error {
	t.Helper()
	var doc any
	if err := yaml.Unmarshal(data, &doc); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(doc)
}

func TestCommittedSchemaIsCurrent(t *testing.T) {
	wantFile(t, "../../../policies/policy.schema.json", string(Schema()))
}

func keysOf(typ reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(typ) {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" && name != "-" {
			keys[name] = f.Type
		}
	}
	return keys
}

func TestSchemaDescribesExactlyTheStructsKeys(t *testing.T) {
	var compare func(typ reflect.Type, s *jsonschema.Schema)
	compare = func(typ reflect.Type, s *jsonschema.Schema) {
		if s.Ref != nil {
			s = s.Ref
		}
		if s.Description == "" {
			t.Errorf("%s has no description", s.Location)
		}
		switch typ.Kind() {
		case reflect.Struct:
			keys := keysOf(typ)
			wantEqual(t, slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(maps.Keys(keys)))
			wantEqual[any](t, s.AdditionalProperties, false)
			for key, inner := range s.Properties {
				if keys[key] != nil {
					compare(keys[key], inner)
				}
			}
		case reflect.Map:
			compare(typ.Elem(), s.AdditionalProperties.(*jsonschema.Schema))
			for _, inner := range s.Properties {
				compare(typ.Elem(), inner)
			}
		case reflect.Slice:
			compare(typ.Elem(), s.Items.(*jsonschema.Schema))
		}
	}
	compare(reflect.TypeFor[Policy](), compileSchema(t))
}

func TestSchemaAcceptsGoodFiles(t *testing.T) {
	schema := compileSchema(t)
	for _, text := range []string{
		"", DefaultText(), commentedOut.ReplaceAllString(DefaultText(), "$1"), string(read(t, "testdata/full.yaml")),
		"x-few: &few {max: 4}\nlimits: {containers: *few}\nrules:\n",
	} {
		mustParse(t, text)
		if err := validate(t, schema, []byte(text)); err != nil {
			t.Error(err)
		}
	}
}

func TestSchemaRefusesFilesOfTheWrongShape(t *testing.T) {
	schema := compileSchema(t)
	for _, path := range glob(t, "testdata/bad/shape-*.yaml") {
		if validate(t, schema, read(t, path)) == nil {
			t.Errorf("the schema accepts %s", path)
		}
	}
}

func TestReferencesExamplesAreValid(t *testing.T) {
	schema := compileSchema(t)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(read(t, "../../../docs/policy.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the reference has no examples")
	}
	for _, example := range examples {
		mustParse(t, string(example[1]))
		if err := validate(t, schema, example[1]); err != nil {
			t.Error(err)
		}
	}
}

func TestReferenceHasEveryKeyNameAndThreshold(t *testing.T) {
	page := string(read(t, "../../../docs/policy.md"))
	words := events()
	for _, typ := range []any{Policy{}, policy.Objectives{}, policy.Limits{}, policy.ComponentLimits{}, policy.ScaleUp{}, policy.ScaleDown{}, Threshold{},
		policy.Allowance{}, Window{}, Rule{}, Source{}, Then{}, Receiver{}} {
		words = slices.AppendSeq(words, maps.Keys(keysOf(reflect.TypeOf(typ))))
	}
	for _, word := range words {
		if !regexp.MustCompile("[`.]" + word + "[`.]").MatchString(page) {
			t.Errorf("the reference lacks %s", word)
		}
	}
	for _, d := range detectors {
		row := "| `" + d.name + "` | " + d.span.format(d.above) + " | " + d.span.String() + " | " + d.meaning + " |"
		if !strings.Contains(page, row) {
			t.Errorf("the reference lacks the row\n%s", row)
		}
	}
}
