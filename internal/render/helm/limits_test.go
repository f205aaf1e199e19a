package helm

import (
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestAChartIsNotBlamedForOthersMemory(t *testing.T) {
	runtime.GC()
	ballast := make(chan []byte, 1) // as if another chart held it
	time.AfterFunc(100*time.Millisecond, func() { ballast <- make([]byte, 2*maxHeapGrowth) })
	until := strconv.FormatInt(time.Now().Add(time.Second).UnixMilli(), 10)
	chart := chartOf(t, "{{ range 1000000000000 }}{{ if gt now.UnixMilli "+until+" }}{{ break }}{{ end }}{{ end }}kind: A")
	if rendered, err := chart.Render(t.Context(), Release{}); err != nil || len(rendered.Documents) != 1 {
		t.Errorf("got %v", err)
	}
	<-ballast
}
