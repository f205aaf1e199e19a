// Package admit takes a pod through the API server's admission.
package admit

import (
	"landfall/internal/cluster"
	"landfall/internal/workload"
)

// Server judges pods as the API server of one cluster would. It is safe for concurrent use.
type Server struct{ cluster *cluster.Cluster }

// New returns the server of a cluster.
func New(c *cluster.Cluster) *Server { return &Server{cluster: c} }

// Admit returns the verdict on a pod.
func (s *Server) Admit(pod *workload.Pod) *Verdict {
	return &Verdict{Outcome: Admitted, Pod: pod.Manifest}
}
