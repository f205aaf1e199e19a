package report

import (
	"testing"

	"landfall/internal/predict"
)

func TestTheSummaryPointsToTryOnlyWhereItShowsMore(t *testing.T) {
	for want, items := range map[string][]followedJSON{
		"Followed 1 container to the end, 1 to a known program.": {{Followed: predict.ToKnownProgram}, {Followed: predict.ToEnd}},
		"Followed 2 containers only to an unknown program, 1 not at all. `landfall try` shows the rest.": {
			{Followed: predict.ToUnknownProgram}, {Followed: predict.NotAtAll}, {Followed: predict.ToUnknownProgram},
		},
	} {
		if got := followedLine(items); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
