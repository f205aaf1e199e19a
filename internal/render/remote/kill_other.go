//go:build !unix

package remote

import "os/exec"

// killHelpersToo leaves the default: there are no process groups to signal.
func killHelpersToo(*exec.Cmd) {}
