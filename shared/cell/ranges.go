package cell

import (
	"bytes"

	"github.com/hoist-data/hoist/shared/rowfile"
)

// appendRange reads each bound of [from,to) as a value of the range's element, and spells the range
// again canonically, so the target's own date order and zone play no part.
func (e *Encoder) appendRange(dst, v []byte, line int64) ([]byte, Fault) {
	if isWord(v, "empty") {
		return rowfile.AppendBytes(dst, v), 0
	}
	opening, closing := v[0], v[len(v)-1]
	if opening != '[' && opening != '(' || closing != ']' && closing != ')' || bytes.Count(v, []byte(",")) != 1 {
		return dst, wrongType
	}
	text := []byte{opening}
	for bound := range bytes.SplitSeq(v[1:len(v)-1], []byte(",")) {
		if bound = bytes.Trim(bound, `" `); len(bound) > 0 {
			encoded, fault := e.element.appendAny(nil, Value{Bytes: bound}, line)
			if fault != 0 || rowfile.Payload(encoded) == nil {
				return dst, max(fault&^provisional, wrongType)
			}
			text = append(rowfile.AppendText(append(text, '"'), e.element.reading.Type, rowfile.Payload(encoded)), '"')
		}
		text = append(text, ',')
	}
	text[len(text)-1] = closing
	return rowfile.AppendBytes(dst, text), 0
}
