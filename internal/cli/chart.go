package cli

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A chart is one measure over time.
type chart struct {
	name   string
	style  style
	floor  float64 // the least that the top stands for, so that noise does not look like an event
	format func(float64) string
	points []point
}

type point struct {
	at    time.Duration
	value float64 // NaN while it is unknown
}

const chartGutter = 11

// render draws the times from..to on at least two rows, between the name and present value and the peak.
func (c *chart) render(from, to time.Duration, width, height int) []line {
	values := c.columns(from, to, max(1, width-2*chartGutter))
	peak := 0.0
	for _, v := range values {
		if v > peak {
			peak = v
		}
	}
	left, right := make([]line, height), make([]line, height)
	left[height-2], left[height-1] = styled(faint, c.name), styled(bold, c.now())
	right[height-2], right[height-1] = styled(faint, " peak"), styled(faint, " "+c.format(peak))

	blocks := []rune(" ▁▂▃▄▅▆▇█")
	lines := make([]line, height)
	for row := range lines {
		var bars strings.Builder
		for _, v := range values {
			eighths := 0
			if !math.IsNaN(v) { // zero is a thin line, and the top stays clear of the chart above
				eighths = 1 + int(math.Round(v/max(peak, c.floor)*float64(8*height-4)))
			}
			bars.WriteRune(blocks[min(max(eighths-8*(height-1-row), 0), 8)])
		}
		lines[row] = left[row].fit(chartGutter).add(c.style, bars.String()).join(right[row])
	}
	return lines
}

// now writes the present value.
func (c *chart) now() string {
	if n := len(c.points); n > 0 && !math.IsNaN(c.points[n-1].value) {
		return c.format(c.points[n-1].value)
	}
	return "unknown"
}

// columns gives the highest value in each of n equal parts of a time. A point holds until the next one.
func (c *chart) columns(from, to time.Duration, n int) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, n)
	column := func(at time.Duration) int { return int(math.Floor(float64(at-from) / float64(to-from+1) * float64(n))) }
	for i, p := range c.points {
		first, last := column(p.at), column(p.at)
		if i+1 < len(c.points) {
			last = max(first, column(c.points[i+1].at)-1)
		}
		for x := max(first, 0); x <= min(last, n-1); x++ {
			if math.IsNaN(values[x]) || p.value > values[x] {
				values[x] = p.value
			}
		}
	}
	return values
}
