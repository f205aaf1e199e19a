//go:build unix

package console

import (
	"os"

	"golang.org/x/sys/unix"
)

// systemSignals lists the ending signals that not every system has.
func systemSignals() []os.Signal {
	var signals []os.Signal
	for _, name := range []string{"SIGSYS", "SIGSTKFLT", "SIGEMT"} {
		if number := unix.SignalNum(name); number != 0 {
			signals = append(signals, number)
		}
	}
	return signals
}
