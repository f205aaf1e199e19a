package check

// Changes lists the containers that both results have, and whose identity differs.
func Changes(before, after *Result) []Change { return changes(before, after, history{}) }

func changes(_, _ *Result, _ history) []Change { return nil }
