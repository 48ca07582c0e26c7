package figure

import (
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// mostPoints bounds a line. In a longer run each point is the highest of the seconds that it stands for.
const mostPoints = 700

func secondsInPoint(seconds int) int { return (seconds + mostPoints - 1) / mostPoints }

// A panel is one plot over the time of the run. Its key is drawn beside it, where it hides nothing.
type panel struct {
	*plot.Plot
	key     plot.Legend
	seconds int
	top     float64
}

func newPanel(label string, seconds int) *panel {
	p := &panel{Plot: plot.New(), key: plot.NewLegend(), seconds: seconds}
	p.Y.Label.Text, p.Y.Label.TextStyle.Font = label, typeface(10)
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(timeTicks), plot.TickerFunc(valueTicks)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Color = 0, grey(0x88)
		axis.Tick.Label.Font, axis.Tick.Color, axis.Tick.Length = typeface(9), grey(0x88), 3
	}
	p.key.Top, p.key.Left, p.key.TextStyle.Font, p.key.ThumbnailWidth, p.key.Padding = true, true, typeface(9), 14, 2
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = grey(0xe8), grey(0xe8)
	p.Add(grid)
	return p
}

// line adds a series, without the seconds in which it is infinite.
func (p *panel) line(name string, values []float32, style draw.LineStyle, fill color.Color) {
	each := secondsInPoint(len(values))
	var runs []plotter.XYs
	open := false
	for from := 0; from < len(values); from += each {
		until := min(from+each, len(values))
		y := float64(slices.Max(values[from:until]))
		if math.IsInf(y, 0) {
			open = false
			continue
		} else if !open {
			runs, open = append(runs, nil), true
		}
		run := &runs[len(runs)-1]
		if n := len(*run); n > 0 && (*run)[n-1].Y == y {
			(*run)[n-1].X = float64(until)
		} else {
			*run = append(*run, plotter.XY{X: float64(from), Y: y}, plotter.XY{X: float64(until), Y: y})
		}
		p.top = max(p.top, y)
	}
	for i, run := range runs {
		line := &plotter.Line{XYs: run, LineStyle: style, FillColor: fill}
		if p.Add(line); i == 0 {
			p.key.Add(name, line)
		}
	}
}

// frame fixes the axes, with some headroom, once all has been added.
func (p *panel) frame(headroom float64) *panel {
	if p.top == 0 {
		p.top = 1
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, float64(p.seconds), 0, p.top*headroom
	return p
}

func loadPanel(c scenario.Series, shade color.Color) *panel {
	p := newPanel(short(c.Name)+", tuples/s", len(c.Load))
	p.line("load", c.Load, draw.LineStyle{Color: grey(0x80), Width: 0.5}, grey(0xd4))
	p.line("capacity", c.Capacity, draw.LineStyle{Color: shade, Width: 1.1}, nil)
	return p.frame(1.05)
}

func lagPanel(t *scenario.Timeline) *panel {
	p := newPanel("lag, seconds", len(t.Lag))
	p.line("lag", t.Lag, draw.LineStyle{Color: grey(0x60), Width: 0.4}, grey(0x90))
	p.line("max_lag", t.MaxLag, draw.LineStyle{Color: warning(), Width: 1, Dashes: []vg.Length{4, 3}}, nil)
	return p.frame(1.1)
}

// sizePanel marks the decisions above the lines, in a row for each diagnosis.
func sizePanel(components []scenario.Series, records []scenario.Record) *panel {
	p := newPanel("instances", len(components[0].Parallelism))
	for i, c := range components {
		p.line(short(c.Name), c.Parallelism, draw.LineStyle{Color: shade(i), Width: 1.1}, nil)
	}
	var names []string
	times := map[string][]float64{}
	for _, r := range records {
		if times[r.Diagnosis] = append(times[r.Diagnosis], r.At); len(times[r.Diagnosis]) == 1 {
			names = append(names, r.Diagnosis)
		}
	}
	const rowHeight = 0.1 // of the highest line
	for row, name := range names {
		marks := &plotter.Scatter{GlyphStyle: glyph(name, row)}
		key := *marks
		if len(times[name]) > 50 {
			marks.Radius /= 2
		}
		for _, at := range times[name] {
			if n := len(marks.XYs); n == 0 || at-marks.XYs[n-1].X >= float64(p.seconds)/mostPoints {
				marks.XYs = append(marks.XYs, plotter.XY{X: at, Y: p.top * (1 + rowHeight*float64(row+1))})
			}
		}
		p.Add(marks)
		p.key.Add(name, &key)
	}
	p.Y.Tick.Marker = plot.TickerFunc(func(least, most float64) []plot.Tick {
		return evenTicks(most, max(roundStep(most-least), 1))
	})
	return p.frame(1 + rowHeight*float64(len(names)+1))
}

func glyph(diagnosis string, row int) draw.GlyphStyle {
	switch diagnosis {
	case healthmgr.UnderProvisioned:
		return draw.GlyphStyle{Color: grey(0x20), Radius: 3, Shape: draw.PyramidGlyph{}}
	case healthmgr.OverProvisioned:
		return draw.GlyphStyle{Color: grey(0x60), Radius: 2.5, Shape: draw.RingGlyph{}}
	}
	shapes := []draw.GlyphDrawer{draw.CrossGlyph{}, draw.BoxGlyph{}, draw.PlusGlyph{}, draw.CircleGlyph{}, draw.SquareGlyph{}}
	return draw.GlyphStyle{Color: warning(), Radius: 3, Shape: shapes[row%len(shapes)]}
}

func timeTicks(_, seconds float64) (ticks []plot.Tick) {
	const minute, hour, day = 60, 3600, 86400
	var step float64
	for _, step = range []float64{1, 5, 15, 30, minute, 2 * minute, 5 * minute, 15 * minute, 30 * minute,
		hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 30 * day, 60 * day} {
		if seconds/step <= 10 {
			break
		}
	}
	for at := 0.0; at <= seconds; at += step {
		ticks = append(ticks, plot.Tick{Value: at, Label: scenario.Clock(time.Duration(at) * time.Second)})
	}
	return ticks
}

func valueTicks(_, most float64) []plot.Tick { return evenTicks(most, roundStep(most)) }

// roundStep is the 1, 2 or 5 times a power of ten that parts a range in at most five.
func roundStep(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/5)))
	for _, factor := range []float64{1, 2, 5} {
		if span/(factor*power) <= 5 {
			return factor * power
		}
	}
	return 10 * power
}

func evenTicks(most, step float64) (ticks []plot.Tick) {
	unit, suffix := 1.0, ""
	if step >= 5e5 {
		unit, suffix = 1e6, "M"
	} else if step >= 1e3 {
		unit, suffix = 1e3, "k"
	}
	ticks = []plot.Tick{{Label: "0"}}
	for i := 1.0; i*step <= most; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step/unit, 'g', 6, 64) + suffix})
	}
	return ticks
}

// shade gives the colour of a component, from a set that stays distinct to colour-blind eyes.
func shade(i int) color.Color {
	return [mostShown]color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff},
	}[i]
}

func warning() color.Color { return color.RGBA{0xd5, 0x5e, 0x00, 0xff} }

func grey(level uint8) color.Color { return color.Gray{Y: level} }

func typeface(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func short(name string) string {
	const most = 16
	if runes := []rune(name); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return name
}

// printable blanks what XML cannot hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
