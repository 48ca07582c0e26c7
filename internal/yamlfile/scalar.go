package yamlfile

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	decimal      = regexp.MustCompile(`^[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	commaNumber  = regexp.MustCompile(`^[-+]?[\d.]*\d[, ']\d[\d,. ']*%?$`)
	durationPart = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *(ms|us|µs|ns|[smhdwy]) *`)
	byteSize     = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([kmgt])?(i?b?)$`)
)

func (v Value) decodeScalar(out reflect.Value) {
	text := strings.TrimSpace(v.node.text)
	switch {
	case out.Type() == reflect.TypeFor[time.Duration]():
		if d, ok := parse(v, "a duration such as 30s", text, ParseDuration); ok {
			out.SetInt(int64(d))
		}
	case out.Kind() == reflect.String:
		if v.expect(Scalar, "text") {
			out.SetString(v.node.text)
		}
	case out.Kind() == reflect.Bool:
		if b, ok := parse(v, "true or false", text, parseBool); ok {
			out.SetBool(b)
		}
	case out.CanFloat():
		parser := parseFloat
		if v.unit == "share" {
			parser = parseShare
		}
		if x, ok := parse(v, "a number", text, parser); ok && out.OverflowFloat(x) {
			v.Errorf("%s is too large", quote(text))
		} else if ok {
			out.SetFloat(x)
		}
	case out.CanInt(), out.CanUint():
		v.decodeInteger(text, out)
	default:
		panic(fmt.Sprintf("yamlfile: cannot decode into %v", out.Type()))
	}
}

func (v Value) decodeInteger(text string, out reflect.Value) {
	wanted, parser := "a whole number", parseInt
	if v.unit == "bytes" {
		wanted, parser = "a size such as 512MiB", parseBytes
	}
	switch n, ok := parse(v, wanted, text, parser); {
	case !ok:
	case out.CanInt() && !out.OverflowInt(n):
		out.SetInt(n)
	case out.CanUint() && n < 0:
		v.Errorf("%d is negative; use 0 or more", n)
	case out.CanUint() && !out.OverflowUint(uint64(n)):
		out.SetUint(uint64(n))
	default:
		v.Errorf("%d does not fit in %d bits", n, out.Type().Bits())
	}
}

func parse[T any](v Value, wanted, text string, parser func(string) (T, error)) (result T, ok bool) {
	if !v.expect(Scalar, wanted) {
		return result, false
	}
	result, err := parser(text)
	if err != nil {
		v.Errorf("%v", err)
	}
	return result, err == nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, found %s", quote(text))
}

func parseFloat(text string) (float64, error) {
	if decimal.MatchString(text) {
		x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		if err != nil {
			return 0, fmt.Errorf("%s is too large", quote(text))
		}
		return x, nil
	}
	switch strings.ToLower(strings.TrimLeft(text, "+-.")) {
	case "nan", "inf", "infinity":
		return 0, fmt.Errorf("%s is not a finite number; write one, or leave the key out", quote(text))
	}
	if commaNumber.MatchString(text) {
		return 0, fmt.Errorf("%s is ambiguous; write decimals with a point and thousands with no separator, "+
			"as in 1500.5", quote(text))
	}
	return 0, fmt.Errorf("expected a number, found %s; write digits alone, with no unit", quote(text))
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	x, err := parseFloat(strings.TrimSpace(number))
	switch {
	case err != nil:
		return 0, fmt.Errorf("expected a share such as 0.7 or 70%%, found %s", quote(text))
	case percent:
		return x / 100, nil
	}
	return x, nil
}

func parseInt(text string) (int64, error) {
	if n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64); err == nil {
		return n, nil
	}
	switch x, err := parseFloat(text); {
	case err != nil:
		return 0, err
	case math.Abs(x) >= 1<<53:
		return 0, fmt.Errorf("%s is too large", quote(text))
	case x != math.Trunc(x), strings.HasSuffix(text, ".000"): // 8.000 is eight thousand in much of the world
		return 0, fmt.Errorf("expected a whole number, found %s; write it without a point", quote(text))
	default:
		return int64(x), nil
	}
}

func parseBytes(text string) (int64, error) {
	malformed := fmt.Errorf("expected a size such as 512MiB, 2GiB or 1GB, found %s", quote(text))
	parts := byteSize.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, malformed
	}
	number, prefix, suffix := parts[1], parts[2], parts[3]
	x, _ := strconv.ParseFloat(number, 64) // its only failure gives infinity
	base := 1000.0
	if strings.HasPrefix(suffix, "i") {
		base = 1024
	}
	switch {
	case prefix == "" && (base == 1024 || x != math.Trunc(x)):
		return 0, malformed
	case prefix != "" && suffix == "":
		unit := number + strings.ToUpper(prefix)
		return 0, fmt.Errorf("%s is ambiguous; write %siB or %sB", quote(text), unit, unit)
	case prefix != "":
		x *= math.Pow(base, float64(strings.Index("kmgt", prefix)+1))
	}
	if x >= 1<<62 {
		return 0, fmt.Errorf("%s is too large", quote(text))
	}
	return int64(math.Round(x)), nil
}

// ParseDuration reads a duration as Prometheus writes it (90s, 5m30s, 7d, 2w, 1y), and also with fractions (1.5s).
// Only 0 needs no unit, and none is negative.
func ParseDuration(text string) (time.Duration, error) {
	switch x, err := parseFloat(text); {
	case err == nil && x == 0:
		return 0, nil
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("%s is negative; use 0 or more", quote(text))
	case err == nil:
		return 0, fmt.Errorf("%s has no unit; write %[1]ss for seconds or %[1]sm for minutes", text)
	}
	var total time.Duration
	for rest := text; ; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("expected a duration such as 90s, 5m30s or 7d, found %s; "+
				"the units are ms, s, m, h, d, w and y", quote(text))
		}
		d, err := durationOf(part[1], part[2])
		if err != nil || total+d < total {
			return 0, fmt.Errorf("%s is too long; the most is 292y", quote(text))
		}
		total += d
		if rest = rest[len(part[0]):]; rest == "" {
			return total, nil
		}
	}
}

func durationOf(number, unit string) (time.Duration, error) {
	hours, long := map[string]int64{"d": 24, "w": 7 * 24, "y": 365 * 24}[unit]
	if !long {
		return time.ParseDuration(number + unit)
	}
	d, err := time.ParseDuration(number + "h")
	if int64(d) > math.MaxInt64/hours {
		return 0, strconv.ErrRange
	}
	return time.Duration(int64(d) * hours), err
}
