package console

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// EndingSignals lists the signals, but for Ctrl-C, that can be caught and would else end the
// process with no clean-up. Catching one that another process sends does not hide a real fault.
func EndingSignals() []os.Signal {
	all := append(systemSignals(), syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV)
	return slices.DeleteFunc(all, signal.Ignored) // as under nohup
}

// UntilSignal returns a context that ends with the first signal that would end the process. Until
// stop is called, later ones do nothing.
func UntilSignal(ctx context.Context) (_ context.Context, stop context.CancelFunc) {
	return signal.NotifyContext(ctx, append(EndingSignals(), os.Interrupt)...)
}
