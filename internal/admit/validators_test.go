package admit_test

import (
	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
)

func init() { admit.Validators = []admit.Plugin{builtin.Plugin} }
