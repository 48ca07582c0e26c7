package healthmgr

import (
	"math"
	"strconv"
)

// Number writes a figure as the journal's sentences do: 9,400 or 12 or 0.35.
func Number(x float64) string {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return "any number"
	}
	if math.Abs(x) < 10 {
		return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64)
	}
	// Three figures are all that the measurements are good for.
	unit := math.Pow(10, max(math.Floor(math.Log10(math.Abs(x)))-2, 0))
	text := strconv.FormatFloat(math.Round(x/unit)*unit, 'f', 0, 64)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
