package report

import (
	"html"
	"strings"

	"landfall/internal/compare"
)

// ReviewMark starts a review in Markdown, so that a job can find its earlier comment.
const ReviewMark = "<!-- landfall diff -->"

// Of a comment's room, the consequences and the findings may each fill this much.
const roomForPart = 20_000

func (p *printer) reviewMarkdown(review *compare.Review) {
	p.Line(ReviewMark)
	p.Line("### landfall: ", reviewSummary(review))
	p.cutBlock("text", roomForPart, func(inner *printer) { inner.consequences(review) })
	p.cutBlock("text", roomForPart/4, func(inner *printer) { inner.gaps(review) })
	p.cutBlock("text", roomForPart, func(inner *printer) { inner.reviewFindings(review) })
	sections := p.reviewSections(review)
	for i, section := range sections {
		objects := 0
		for _, change := range section.changes {
			objects += len(change.Places)
		}
		// One large section must leave room for the others.
		room := max((roomForAll-p.Out.Len())/min(len(sections)-i, 4)-2000, 1000)
		shown := p.within(roomForAll, count(len(sections)-i, "more section"), func() {
			p.Gap()
			p.Line("<details><summary><code>", html.EscapeString(p.value(section.title)), "</code>: ", count(objects, "object"), "</summary>")
			p.cutBlock("diff", room, func(inner *printer) { inner.objectChanges(section.changes) })
			p.Gap()
			p.Line("</details>")
		})
		if !shown {
			return
		}
	}
}

// cutBlock prints a code block of as many whole lines as fit the room.
func (p *printer) cutBlock(language string, room int, body func(*printer)) {
	inner := p.forCodeBlock(120)
	body(inner)
	text := inner.Out.String()
	if text == "" {
		return
	}
	if !p.Verbose && len(text)+2*len(backticks(text, 3)) > room {
		for len(text)+2*len(backticks(text, 3)) > room {
			text = text[:strings.LastIndexByte(text[:min(room, len(text)*9/10)], '\n')+1]
		}
		text += "Left out for length: " + count(strings.Count(inner.Out.String()[len(text):], "\n"), "line") + ". --verbose shows everything.\n"
	}
	fence := backticks(text, 3)
	p.Gap()
	p.Line(fence, language, "\n", text, fence)
}
