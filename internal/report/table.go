package report

import (
	"strings"

	"landfall/internal/report/page"
)

// tableWidths returns the width of each column, and of the table.
func tableWidths(rows [][]string) (widths []int, total int) {
	widths = make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], page.Width(page.Inert(cell)))
		}
	}
	for _, size := range widths {
		total += size + 2
	}
	return widths, total - 2
}

// table prints a header and its rows. No value is cut short: a list goes on in
// the next line, and where the columns still do not fit, each row becomes a block.
func (p *printer) table(rows [][]string) {
	lines := rows
	widths, total := tableWidths(lines)
	if p.Width > 0 && total > p.Width {
		lines = foldLists(rows, widths, total-p.Width)
		widths, total = tableWidths(lines)
		if total > p.Width {
			p.blocks(rows[0], rows[1:])
			return
		}
	}
	for i, row := range lines {
		var line strings.Builder
		for j, cell := range row {
			cell = page.Inert(cell)
			line.WriteString(cell + page.Spaces(widths[j]-page.Width(cell)+2))
		}
		color := page.Plain
		if i == 0 {
			color = page.Bold
		}
		p.Line(p.Paint(color, strings.TrimRight(line.String(), " ")))
	}
}

// foldLists breaks cells after their commas, so that their columns get narrower by excess.
func foldLists(rows [][]string, widths []int, excess int) [][]string {
	var lines [][]string
	for _, row := range rows {
		first := len(lines)
		for column, cell := range row {
			at := first
			for item := range strings.SplitAfterSeq(cell, ",") {
				if at < len(lines) && lines[at][column] != "" && page.Width(lines[at][column]+item) > widths[column]-excess {
					at++
				}
				if at == len(lines) {
					lines = append(lines, make([]string, len(row)))
				}
				lines[at][column] += item
			}
		}
	}
	return lines
}

func (p *printer) blocks(header []string, rows [][]string) {
	size := 0
	for _, name := range header {
		size = max(size, len(name)+2)
	}
	for _, row := range rows {
		p.Gap()
		for i, cell := range row {
			p.Hang(p.Paint(page.Bold, header[i])+page.Spaces(size-len(header[i])), page.Spaces(size), page.Plain, cell)
		}
	}
}
