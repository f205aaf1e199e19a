package edit

import (
	"fmt"
	"os"
)

// Fix moves patchesJson6902 and patchesStrategicMerge to patches, and commonLabels to labels.
func (f *File) Fix() error {
	appendTo(f.fields, "patches", listIn(f.fields, "patchesJson6902")...)
	for _, patch := range listIn(f.fields, "patchesStrategicMerge") {
		key := "patch"
		if info, err := os.Stat(fmt.Sprint(patch)); err == nil && !info.IsDir() {
			key = "path"
		}
		appendTo(f.fields, "patches", object{key: patch})
	}
	if common := mapIn(f.fields, "commonLabels"); len(common) > 0 {
		for _, entry := range f.entries("labels") {
			pairs, _ := entry["pairs"].(object)
			for key := range pairs {
				if _, twice := common[key]; twice {
					return fmt.Errorf("label %s is in both commonLabels and labels; remove it from one", key)
				}
			}
		}
		appendTo(f.fields, "labels", object{"pairs": common, "includeSelectors": true})
	}
	for _, field := range []string{"patchesJson6902", "patchesStrategicMerge", "commonLabels"} {
		delete(f.fields, field)
	}
	return nil
}
