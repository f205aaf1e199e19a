package kyverno

import (
	"regexp"
	"strings"
	"sync"

	"github.com/kyverno/go-jmespath"

	"landfall/internal/admit/engine"
)

// maxGrowth bounds by how much one query may multiply its input. JMESPath cannot be stopped once it runs.
const maxGrowth = 4096

// A query is a compiled JMESPath expression.
type query struct {
	path *jmespath.JMESPath
	// words are the names that it may read from the top.
	words                 []string
	readsUser, readsRoles bool
	err                   error
}

var (
	queries sync.Map // text to *query

	literal   = regexp.MustCompile("'(?:\\\\.|[^'\\\\])*'|`[^`]*`")
	topWord   = regexp.MustCompile(`(?:^|[^.\w"])"?([A-Za-z_][\w-]*)`)
	userField = regexp.MustCompile(`request\.userInfo|(^|[^.\w])serviceAccountName`)
	roleField = regexp.MustCompile(`request\.(roles|clusterRoles)`)
)

func compileQuery(text string) *query {
	if cached, ok := queries.Load(text); ok {
		return cached.(*query)
	}
	code := literal.ReplaceAllString(text, "''")
	q := &query{readsUser: userField.MatchString(code), readsRoles: roleField.MatchString(code)}
	for _, match := range topWord.FindAllStringSubmatch(code, -1) {
		q.words = append(q.words, match[1])
	}
	q.path, q.err = jmespath.Compile(strings.TrimSpace(text))
	if q.err != nil {
		q.err = engine.Unknown("its expression cannot be read: " + q.err.Error())
	} else if growth(code) > maxGrowth {
		q.err = engine.ErrTooLarge
	}
	queries.Store(text, q)
	return q
}

// growth multiplies the widths of a query's lists and hashes, each of which can copy all that came before it.
func growth(code string) int {
	type group struct {
		opener rune
		width  int
	}
	var open []group
	product := 1
	for _, char := range code {
		switch last := len(open) - 1; {
		case strings.ContainsRune("[{(", char):
			open = append(open, group{char, 1})
		case last < 0:
		case char == ',' && open[last].opener != '(':
			open[last].width++
		case strings.ContainsRune("]})", char):
			product, open = min(product*open[last].width, maxGrowth+1), open[:last]
		}
	}
	return product
}

func (q *query) search(data any) (any, error) {
	if q.err != nil {
		return nil, q.err
	}
	result, err := q.path.Search(data, jmespath.WithFunctionCaller(functionCaller()))
	if err != nil {
		if name, lacking := strings.CutPrefix(err.Error(), "unknown function: "); lacking {
			return nil, engine.Needs("the function %s", name)
		}
		return nil, err
	}
	return result, engine.CheckSize(result)
}
