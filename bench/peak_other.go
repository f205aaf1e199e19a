//go:build !linux

package main

import "os"

func forgetPeak() error { return nil }

// peakMB is measured on Linux only.
func peakMB(*os.ProcessState) int64 { return 0 }
