package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/report/page"
)

// github prints workflow commands. A step shows only ten annotations of each
// level, so the worst come first and alike unchecked items share one. Text from
// the input appears only inside a command, where it cannot start another.
func (p *printer) github(result *check.Result) {
	for _, found := range slices.Concat(p.choose(result.Findings)) {
		p.annotate(string(found.Severity), localPlace(found), string(found.Rule), p.unframed(found))
	}
	if result.Since != nil {
		for _, change := range result.Since.Changes {
			p.annotate("notice", change.At, "identity changed", changeText(change))
		}
	}
	for _, notice := range result.Notices {
		p.annotate("notice", notice.At, "landfall", notice.Text)
	}
	for _, group := range groupAlike(result.Unchecked) {
		level, text := "notice", p.uncheckedItem(group[0])
		if group[0].Blocking {
			level = "warning"
		}
		if len(group) > 1 {
			text += fmt.Sprintf("\nand %d more like it", len(group)-1)
		}
		p.annotate(level, group[0].At, "unchecked", text)
	}
	if line := followedLine(p.followed(result)); line != "" {
		p.Line(line)
	}
	p.Line(summary(result))
	p.Line(p.extent(result))
}

var propertyEscapes = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")

func (p *printer) annotate(level string, at manifest.Position, title, text string) {
	var properties []string
	if page.IsLocal(at) {
		properties = append(properties, "file="+propertyEscapes.Replace(page.Inert(p.File(at))))
		if at.Line > 0 {
			properties = append(properties, fmt.Sprintf("line=%d,col=%d", at.Line, max(at.Column, 1)))
		}
	}
	properties = append(properties, "title="+propertyEscapes.Replace(title))
	message := strings.Join(page.Wrap(strings.ReplaceAll(text, "%", "%25"), 0, 0), "%0A")
	fmt.Fprintf(&p.Out, "::%s %s::%s\n", level, strings.Join(properties, ","), message)
}
