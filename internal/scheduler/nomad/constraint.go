package nomad

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"
)

// A Constraint limits a job to some nodes, as in Nomad's job files.
type Constraint struct {
	Attribute string `json:"attribute" yaml:"attribute"`         // such as meta.rack or ${meta.rack}
	Operator  string `json:"operator,omitempty" yaml:"operator"` // = by default
	Value     string `json:"value,omitempty" yaml:"value"`
}

const (
	kernelAttribute = "attr.kernel.name"
	archAttribute   = "attr.cpu.arch"
)

var validAttribute = regexp.MustCompile(
	`^((attr|meta)\.[\w./-]+|node\.(class|datacenter|pool|unique\.id|unique\.name))$`)

// Check says what is wrong with the constraint. The operators are those that look at one node alone.
func (c Constraint) Check() error {
	operators := []string{
		"=", "!=", "<", "<=", ">", ">=", "regexp", "set_contains", "set_contains_any", "is_set", "is_not_set",
	}
	switch unary := strings.HasPrefix(c.operator(), "is_"); {
	case !validAttribute.MatchString(c.attribute()):
		return fmt.Errorf("%q is not an attribute of a node; write one such as meta.rack, attr.os.name or node.class",
			c.Attribute)
	case !slices.Contains(operators, c.operator()):
		return fmt.Errorf("unknown operator %q; use one of %s", c.Operator, strings.Join(operators, " "))
	case unary && c.Value != "":
		return fmt.Errorf("%s takes no value; remove it", c.Operator)
	case !unary && c.Value == "":
		return errors.New("the constraint has no value; add one, or use the operator is_set")
	case strings.Contains(c.Value, "${"):
		return fmt.Errorf("the value %q refers to an attribute; write plain text", c.Value)
	case c.Operator == "regexp":
		_, err := regexp.Compile(c.Value)
		return err
	}
	return nil
}

func (c Constraint) operator() string { return cmp.Or(c.Operator, "=") }

func (c Constraint) attribute() string {
	if inner, ok := strings.CutPrefix(c.Attribute, "${"); ok {
		return strings.TrimSuffix(inner, "}")
	}
	return c.Attribute
}

func (c Constraint) forNomad() *api.Constraint {
	return api.NewConstraint("${"+c.attribute()+"}", c.operator(), c.Value)
}

func (c Constraint) String() string {
	return strings.TrimSpace(c.attribute() + " " + c.operator() + " " + c.Value)
}

// holds judges a node as Nomad's scheduler will, which has no request that would say.
func (c Constraint) holds(node *api.Node) bool {
	have, set := lookUp(node, c.attribute())
	switch c.operator() {
	case "is_not_set":
		return !set
	case "!=":
		return !set || have != c.Value
	default:
		return set && c.matches(have)
	}
}

func (c Constraint) matches(have string) bool {
	lacks := func(item string) bool { return !slices.Contains(items(have), item) }
	switch c.operator() {
	case "=":
		return have == c.Value
	case "<":
		return order(have, c.Value) < 0
	case "<=":
		return order(have, c.Value) <= 0
	case ">":
		return order(have, c.Value) > 0
	case ">=":
		return order(have, c.Value) >= 0
	case "regexp":
		matches, _ := regexp.MatchString(c.Value, have) // Check has compiled it
		return matches
	case "set_contains":
		return !slices.ContainsFunc(items(c.Value), lacks)
	case "set_contains_any":
		return len(slices.DeleteFunc(items(c.Value), lacks)) > 0
	default: // is_set
		return true
	}
}

func lookUp(node *api.Node, attribute string) (value string, set bool) {
	switch kind, name, _ := strings.Cut(attribute, "."); kind {
	case "attr":
		value, set = node.Attributes[name]
	case "meta":
		value, set = node.Meta[name]
	default:
		value, set = map[string]string{
			"class": node.NodeClass, "datacenter": node.Datacenter, "pool": node.NodePool,
			"unique.id": node.ID, "unique.name": node.Name,
		}[name]
	}
	return value, set
}

// order compares numbers as numbers, and all else as text.
func order(a, b string) int {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	if errA != nil || errB != nil {
		return strings.Compare(a, b)
	}
	return cmp.Compare(x, y)
}

func items(list string) []string {
	all := strings.Split(list, ",")
	for i, item := range all {
		all[i] = strings.TrimSpace(item)
	}
	return all
}
