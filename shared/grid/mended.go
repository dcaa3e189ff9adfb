package grid

import (
	"bytes"

	"github.com/hoist-data/hoist/shared/cell"
)

// RejectColumns come first in a file of rejected rows that can be mended. A load passes over them.
var RejectColumns = []string{"_hoist_where", "_hoist_reason"}

// looksLikeFormula passes over apostrophes, so that one more can always be taken off again.
func looksLikeFormula(text []byte) bool {
	bare := bytes.TrimLeft(text, "'")
	return bytes.IndexAny(bare[:min(len(bare), 1)], "=+-@\t\r") == 0 && !cell.LooksTyped(bare)
}

// Disarm puts an apostrophe before text that a spreadsheet would run, where runs says that it would, and before text that [Rearm] would change.
func Disarm(text []byte, runs bool) []byte {
	if looksLikeFormula(text) && (runs || text[0] == '\'') {
		return append([]byte{'\''}, text...)
	}
	return text
}

// Rearm undoes [Disarm].
func Rearm(text []byte) []byte {
	if len(text) > 1 && text[0] == '\'' && looksLikeFormula(text) {
		return text[1:]
	}
	return text
}

// restore gives a rejected row back as it was.
func (r *Row) restore() {
	r.Fields = r.Fields[min(len(RejectColumns), len(r.Fields)):]
	for i := range r.Fields {
		r.Fields[i].Bytes = Rearm(r.Fields[i].Bytes)
	}
}
