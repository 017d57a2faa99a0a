package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth  = 860
	labelWidth  = 230
	longestBar  = 540
	barPitch    = 15
	groupGap    = 12
	chartHeader = 70
	legendPitch = 190
)

var contenderColors = [contenderCount]string{"#0072b2", "#e69f00", "#999999"}

// chart draws a group of bars for each workload that compares contenders. Rates differ a hundredfold between
// workloads, so each group has its own scale.
func chart(results []result) string {
	var body strings.Builder
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	bar := func(x, y int, width float64, c contender) {
		fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, barPitch-2, contenderColors[c])
	}
	text(labelWidth, 24, ` font-size="15" font-weight="bold"`, "Rows a second (longer is faster; each workload has its own scale)")
	for c := range contenderCount {
		x := labelWidth + int(c)*legendPitch
		bar(x, 38, barPitch-2, c)
		text(x+barPitch+3, 49, "", contenderNames[c])
	}
	y := chartHeader
	for _, r := range results {
		fastest := max(r.rate(millrace), r.rate(peer), r.rate(limit))
		if r.growth != noGrowth || r.goal == (goal{}) || fastest == 0 {
			continue
		}
		text(labelWidth-10, y+barPitch-4, ` text-anchor="end"`, r.name)
		for c := range contenderCount {
			if rate := r.rate(c); rate > 0 {
				width := longestBar * rate / fastest
				bar(labelWidth, y, width, c)
				text(labelWidth+int(width)+6, y+barPitch-4, "", thousands(rate))
				y += barPitch
			}
		}
		y += groupGap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="sans-serif" font-size="12" fill="#222">`+"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n",
		chartWidth, y, body.String())
}
