//go:build !unix

package console

import "os"

func systemSignals() []os.Signal { return nil }
