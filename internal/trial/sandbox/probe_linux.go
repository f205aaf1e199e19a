package sandbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
)

func (c *running) probe(probe Probe) bool {
	ctx, cancel := context.WithTimeout(context.Background(), probe.Timeout)
	defer cancel()
	switch {
	case probe.Command != nil:
		state := c.execute(probe.Command, probe.Timeout)
		return state.Started && state.Ended && state.ExitCode == 0
	case probe.URL != "":
		return answers(ctx, probe)
	}
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(probe.Port)))
	if err != nil {
		return false
	}
	if !probe.Hold {
		return connection.Close() == nil
	}
	c.connections = append(c.connections, connection)
	go func() {
		greeting := make([]byte, 256)
		if n, err := connection.Read(greeting); err == nil && probe.Echo {
			_, _ = connection.Write(greeting[:n])
		}
	}()
	return true
}

// hangUp ends the probes' connections, which a server would wait for before it stops.
func (c *running) hangUp() {
	for _, connection := range c.connections {
		_ = connection.Close()
	}
	c.connections = nil
}

// answers makes an HTTP probe. As with the kubelet, no certificate is checked, and a redirect is a success.
func answers(ctx context.Context, probe Probe) bool {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, probe.URL, nil)
	if err != nil {
		return false
	}
	get.Header, get.Host = probe.Header, cmp.Or(probe.Header.Get("Host"), get.Host)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // see above
	reply, err := transport.RoundTrip(get)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode >= http.StatusOK && reply.StatusCode < http.StatusBadRequest
}
