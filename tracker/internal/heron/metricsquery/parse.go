// Package metricsquery owns the query language of Heron's tracker, as in
//
//	DIVIDE(SUM(TS(count, *, __fail-count/default)), 60)
package metricsquery

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/yamlfile"
)

const (
	maxBytes   = 16 << 10
	maxFetches = 64
)

// A Query is a checked one.
type Query struct{ root node }

// Parse reads a query.
func Parse(text string) (Query, error) {
	if len(text) > maxBytes {
		return Query{}, fmt.Errorf("the query is %d bytes long; shorten it to at most %d", len(text), maxBytes)
	}
	p := parser{rest: text}
	root, err := p.expression()
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = p.unexpected("the end")
	}
	if err != nil {
		return Query{}, fmt.Errorf("the query is not valid: %w", err)
	}
	return Query{root}, nil
}

type parser struct {
	rest    string
	fetches int
}

// word takes all up to the next bracket or comma.
func (p *parser) word() string {
	end := strings.IndexAny(p.rest, "(),")
	if end < 0 {
		end = len(p.rest)
	}
	word := strings.TrimSpace(p.rest[:end])
	p.rest = p.rest[end:]
	return word
}

func (p *parser) take(token string) (taken bool) {
	p.rest, taken = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return taken
}

func (p *parser) unexpected(wanted string) error {
	if rest := strings.TrimSpace(p.rest); rest != "" {
		return fmt.Errorf("expected %s, and found %.20q", wanted, rest)
	}
	return fmt.Errorf("it ends where %s should be", wanted)
}

func (p *parser) expression() (node, error) {
	name := p.word()
	if !p.take("(") {
		value, err := strconv.ParseFloat(name, 64)
		if name == "" {
			return nil, p.unexpected("a number or an operator")
		} else if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%q is not a number; to read a metric, write TS(component, instance, metric)", name)
		}
		return constant(value), nil
	}
	if name == "TS" {
		words, err := list(p, func() (string, error) { return p.word(), nil })
		switch p.fetches++; {
		case err != nil:
			return nil, err
		case len(words) != 3 || slices.Contains(words, ""):
			return nil, errors.New("TS takes a component, an instance or *, and a metric")
		case p.fetches > maxFetches:
			return nil, fmt.Errorf("it has TS more than %d times", maxFetches)
		}
		return Source{Component: words[0], Instance: words[1], Metric: words[2]}, nil
	}
	operands, err := list(p, p.expression)
	if err != nil {
		return nil, err
	}
	return apply(name, operands)
}

// list reads items with commas between them, and the closing bracket.
func list[T any](p *parser, item func() (T, error)) (items []T, err error) {
	for {
		next, err := item()
		if err != nil {
			return nil, err
		}
		if items = append(items, next); p.take(")") {
			return items, nil
		} else if !p.take(",") {
			return nil, p.unexpected("a comma or a closing bracket")
		}
	}
}

// apply checks an operator's operands, of which there is at least one.
func apply(name string, operands []node) (node, error) {
	first, numeric := operands[0].(constant)
	pair := len(operands) == 2
	binary := func(f func(a, b float64) float64) node { return arithmetic{operands[0], operands[len(operands)-1], f} }
	operators := map[string]struct {
		node  node
		valid bool
		takes string
	}{
		"DEFAULT":    {filled{float64(first), operands[len(operands)-1]}, pair && numeric, "a number and an expression"},
		"RATE":       {difference{operands[0]}, len(operands) == 1, "one expression"},
		"SUM":        {aggregate{append(slices.Clip(operands), constant(0)), sum}, true, ""},
		"MAX":        {aggregate{operands, slices.Max[[]float64]}, true, ""},
		"PERCENTILE": {percentile(float64(first), operands[1:]), numeric && first >= 0 && first <= 100 && len(operands) > 1, "a number from 0 to 100, and expressions"},
		"DIVIDE":     {binary(func(a, b float64) float64 { return a / b }), pair && operands[1] != node(constant(0)), "two expressions, of which the second is not 0"},
		"MULTIPLY":   {binary(func(a, b float64) float64 { return a * b }), pair, "two expressions"},
		"SUBTRACT":   {binary(func(a, b float64) float64 { return a - b }), pair, "two expressions"},
	}
	switch operator, known := operators[name]; {
	case name == "" && len(operands) == 1:
		return operands[0], nil
	case name == "":
		return nil, errors.New("a list in brackets has no operator before it")
	case !known:
		return nil, fmt.Errorf("unknown operator %q%s", name, yamlfile.Suggest(name, append(slices.Sorted(maps.Keys(operators)), "TS")))
	case !operator.valid:
		return nil, fmt.Errorf("%s takes %s", name, operator.takes)
	default:
		return operator.node, nil
	}
}
