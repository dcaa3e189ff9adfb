package csv

import (
	"encoding/binary"
	"slices"

	"github.com/hoist-data/hoist/shared/cell"
)

const (
	// stride is how many bytes one pass looks at.
	stride = 32
	// A line is searched in segments, so that a position fits a byte.
	segment = 256
)

// cutsOf has an entry for each way that delimiters can lie in eight bytes: their positions, a byte each, and their number.
var cutsOf = func() (table [256]struct{ positions, count uint64 }) {
	for hits := range table {
		for at := range uint64(8) {
			if hits>>at&1 != 0 {
				table[hits].positions |= at << (8 * table[hits].count)
				table[hits].count++
			}
		}
	}
	return table
}()

// splitPlain splits a line without quotes, and needs a stride of data past its end. It finds the
// delimiters without the branches that fields of changing length would defeat.
func (s *scanner) splitPlain(data []byte, end int) {
	cuts := &s.cuts
	count, start := 0, 0
	for base := 0; base < end; base += segment {
		found := cuts[:findCuts(cuts, data[base:], min(end-base, segment), s.Delimiter[0])]
		for len(found) > 0 && base+int(found[len(found)-1]) >= end {
			found = found[:len(found)-1]
		}
		if count+len(found) >= cap(s.fields) {
			s.fields = slices.Grow(s.fields[:count], len(found)+1)
		}
		start = cutFields(s.fields[count:count+len(found)], data, start, base, found)
		count += len(found)
	}
	s.fields = append(s.fields[:count], cell.Value{Bytes: data[start:end]})
}

//go:noinline
func cutFields(fields []cell.Value, data []byte, start, base int, cuts []byte) int {
	for i, position := range cuts[:len(fields)] {
		cut := base + int(position)
		fields[i].Bytes, fields[i].Quoted = data[start:cut], false
		start = cut + 1
	}
	return start
}

// findCuts writes eight positions for each word whether or not it has that many. The next word overwrites the surplus.
func findCuts(cuts *[segment + 8]byte, data []byte, length int, delimiter byte) int {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	pattern := ones * uint64(delimiter)
	var count, offsets uint64
	mark := func(b []byte) {
		word := binary.LittleEndian.Uint64(b) ^ pattern
		entry := &cutsOf[^(word&low7+low7|word|low7)*gather>>56]
		binary.LittleEndian.PutUint64(cuts[int(uint8(count)):], entry.positions+offsets)
		count, offsets = count+entry.count, offsets+8*ones
	}
	for at := 0; at < length; at += stride {
		block := (*[stride]byte)(data[at:])
		mark(block[:])
		mark(block[8:])
		mark(block[16:])
		mark(block[24:])
	}
	return int(count)
}
