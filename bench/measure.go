package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// command is one process to time. Its standard output is thrown away.
type command struct {
	dir      string
	argv     []string
	env      []string // added to the environment
	statuses []int    // the exit statuses, besides 0, that count as an answer
}

// cost is what some work took: whole processes, their children included.
type cost struct {
	cpu, wall time.Duration
	peakMB    int64
}

func (c cost) plus(next cost) cost {
	return cost{c.cpu + next.cpu, c.wall + next.wall, max(c.peakMB, next.peakMB)}
}

// work is one side of a comparison. It is called once for each run.
type work func() (cost, error)

// commands returns the work of running commands one after another.
func (s *session) commands(commands ...command) work {
	return func() (cost, error) {
		var total cost
		for _, c := range commands {
			var stderr bytes.Buffer
			cmd := exec.CommandContext(s.ctx, c.argv[0], c.argv[1:]...)
			cmd.Dir, cmd.Env, cmd.Stderr = c.dir, append(os.Environ(), c.env...), &stderr
			start := time.Now()
			if err := cmd.Run(); err != nil && !slices.Contains(c.statuses, cmd.ProcessState.ExitCode()) {
				return cost{}, fmt.Errorf("%v: %w\n%s", c.argv, err, &stderr)
			}
			total = total.plus(cost{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), time.Since(start), peakMB(cmd.ProcessState)})
		}
		return total, nil
	}
}

const tableHead = `| work | peer | CPU ms: peer / ours | ratio | wall ms: peer / ours | ratio | MB: peer / ours |
| --- | --- | --- | --- | --- | --- | --- |
`

// slowRun is the time after which a side is not run again: its noise is small beside its length.
const slowRun = 10 * time.Second

// compare runs both sides in turn, prints a row of their medians, and returns the ratio of CPU times.
func (s *session) compare(title, peerName string, peerWork, ourWork work) (float64, error) {
	if err := forgetPeak(); err != nil {
		return 0, err
	}
	var costs [2][]cost
	for range s.runs {
		for side, do := range []work{peerWork, ourWork} {
			if len(costs[side]) > 0 && costs[side][0].wall > slowRun {
				continue
			}
			took, err := do()
			if err != nil {
				return 0, err
			}
			costs[side] = append(costs[side], took)
		}
	}
	peer, ours := median(costs[0]), median(costs[1])
	printRow(title, peerName, peer, ours)
	return cpuRatio(peer, ours), nil
}

func cpuRatio(peer, ours cost) float64 { return float64(peer.cpu) / float64(ours.cpu) }

func printRow(title, peerName string, peer, ours cost) {
	fmt.Printf("| %s | %s | %d / %d | %.2fx | %d / %d | %.2fx | %d / %d |\n", title, peerName,
		peer.cpu.Milliseconds(), ours.cpu.Milliseconds(), cpuRatio(peer, ours),
		peer.wall.Milliseconds(), ours.wall.Milliseconds(), float64(peer.wall)/float64(ours.wall), peer.peakMB, ours.peakMB)
}

func median(costs []cost) cost {
	middle := func(of func(cost) int64) int64 {
		values := make([]int64, len(costs))
		for i, c := range costs {
			values[i] = of(c)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return cost{
		cpu:    time.Duration(middle(func(c cost) int64 { return int64(c.cpu) })),
		wall:   time.Duration(middle(func(c cost) int64 { return int64(c.wall) })),
		peakMB: middle(func(c cost) int64 { return c.peakMB }),
	}
}
