//go:build !unix

package cli

import "os"

func systemSignals() []os.Signal { return nil }
