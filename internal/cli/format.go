package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// span writes a duration in at most two units, such as 250ms, 4.5s, 10m or 3d4h.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, units string) string {
		d = d.Round(small)
		text := fmt.Sprintf("%d%c", d/large, units[0])
		if rest := d % large / small; rest > 0 {
			text += fmt.Sprintf("%d%c", rest, units[1])
		}
		return text
	}
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return two(time.Minute, time.Second, "ms")
	case d < day:
		return two(time.Hour, time.Minute, "hm")
	}
	return two(day, time.Hour, "dh")
}

func seconds(s float64) string { return span(time.Duration(s * float64(time.Second))) }

func age(t time.Time) string { return span(time.Since(t).Round(time.Second)) }

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func perSecond(rate float64) string {
	if rate > 0 && rate < 10 {
		return fmt.Sprintf("%.1f/s", rate)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f/s", rate)
}

func byteSize(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// indented puts prefix before each line.
func indented(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}
