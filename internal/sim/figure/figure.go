// Package figure owns the picture of a scenario's run: load against capacity, parallelism with the decisions, and lag.
package figure

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	_ "gonum.org/v1/plot/vg/vgimg" // registers png
	_ "gonum.org/v1/plot/vg/vgsvg" // registers svg

	"github.com/egret-stream/egret/internal/sim/scenario"
)

const (
	width        = 760 * vg.Length(1)
	legendWidth  = 120 * vg.Length(1)
	panelHeight  = 135 * vg.Length(1)
	headerHeight = 48 * vg.Length(1)
	margin       = 10 * vg.Length(1)
	mostShown    = 4 // components
)

func formatOf(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

// CheckName refuses a file whose name does not give a format.
func CheckName(path string) error {
	if format := formatOf(path); format != "svg" && format != "png" {
		return errors.New("its name must end in .svg or .png")
	}
	return nil
}

// Save draws a result, which must have its timeline, in the format that the file's name gives.
func Save(path string, r *scenario.Result) error {
	if r.Timeline == nil || len(r.Timeline.Lag) == 0 {
		return fmt.Errorf("%s: the run has no measurements to draw", path)
	}
	var panels []*panel
	shown := busiest(r.Timeline.Components)
	for i, c := range shown {
		panels = append(panels, loadPanel(c, shade(i)))
	}
	panels = append(panels, sizePanel(shown, r.Actions), lagPanel(r.Timeline))

	height := headerHeight + panelHeight*vg.Length(len(panels)) + margin
	canvas, err := draw.NewFormattedCanvas(width, height, formatOf(path))
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	drawHeader(page, r)
	grid := make([][]*plot.Plot, len(panels))
	for i, p := range panels {
		grid[i] = []*plot.Plot{p.Plot}
	}
	tiles := draw.Tiles{
		Rows: len(panels), Cols: 1,
		PadTop: headerHeight, PadBottom: margin, PadLeft: margin, PadRight: legendWidth, PadY: margin,
	}
	for i, row := range plot.Align(grid, tiles, page) {
		panels[i].Draw(row[0])
		beside := row[0]
		beside.Min.X, beside.Max.X = width-legendWidth+margin, width
		panels[i].key.Draw(beside)
	}
	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil {
		return err
	}
	data := file.Bytes()
	if formatOf(path) == "svg" {
		// Most machines lack the font that the text was measured in. These have the same widths, or nearly.
		const family = `style="font-family:Liberation Sans`
		data = bytes.ReplaceAll(data, []byte(family), []byte(family+",Arial,Helvetica,sans-serif"))
	}
	return os.WriteFile(path, data, 0o644)
}

// busiest picks the components that had the most instances, passing over those without a limit if others have one.
func busiest(all []scenario.Series) []scenario.Series {
	shown := slices.DeleteFunc(slices.Clone(all), func(c scenario.Series) bool {
		return slices.Max(c.Parallelism) == 1 && !slices.ContainsFunc(c.Capacity, isLimit)
	})
	if len(shown) == 0 {
		return all[:1]
	}
	for len(shown) > mostShown {
		least := slices.MinFunc(shown, func(a, b scenario.Series) int {
			return cmp.Compare(slices.Max(a.Parallelism), slices.Max(b.Parallelism))
		})
		shown = slices.DeleteFunc(shown, func(c scenario.Series) bool { return c.Name == least.Name })
	}
	return shown
}

func isLimit(capacity float32) bool { return capacity > 0 && !math.IsInf(float64(capacity), 1) }

func drawHeader(page draw.Canvas, r *scenario.Result) {
	by := "the autopilot"
	if r.Model != "" {
		by = "the " + r.Model + " model"
	}
	style := plot.New().Title.TextStyle
	style.XAlign, style.YAlign, style.Font = draw.XLeft, draw.YTop, typeface(14)
	page.FillText(style, vg.Point{X: margin, Y: page.Max.Y - margin}, strings.Join(strings.Fields(printable(r.Name)), " "))
	style.Font, style.Color = typeface(10), grey(0x55)
	summary := fmt.Sprintf("Under %s. Changes: %d. Lag: at most %g s, and in objective %g%% of the time. Cost: %.2f.",
		by, r.Changes, r.MaxLag, math.Floor(r.InObjective*1e4)/100, r.Cost)
	if each := secondsInPoint(len(r.Timeline.Lag)); each > 1 {
		summary += fmt.Sprintf(" Each point is the highest of %s.", scenario.Clock(time.Duration(each)*time.Second))
	}
	page.FillText(style, vg.Point{X: margin, Y: page.Max.Y - margin - 18}, summary)
}
