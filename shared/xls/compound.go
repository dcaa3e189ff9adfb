package xls

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/richardlehane/mscfb"

	"github.com/hoist-data/hoist/shared/sheet"
)

func workbookStream(file []byte) (stream []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // The library trusts a file's numbers.
			err = sheet.Damaged("%v", cause)
		}
	}()
	// Some programs leave out the padding of the last sector.
	file = slices.Concat(file, make([]byte, -len(file)&511))
	recountMiniTable(file)
	// The library also allocates by those numbers.
	if header := (&record{data: file}); !header.hasSaneCounts() {
		return nil, sheet.Damaged("its header claims more than the file holds")
	}
	document, err := mscfb.New(bytes.NewReader(file))
	if err != nil {
		return nil, sheet.Damaged("%w", err)
	}
	var chosen *mscfb.File
	for _, entry := range document.File {
		switch name := strings.ToLower(entry.Name); {
		case len(entry.Path) > 0:
		case name == "encryptedpackage":
			return nil, sheet.ErrEncrypted
		case name == "workbook", name == "book" && chosen == nil:
			chosen = entry
		}
	}
	if chosen == nil {
		return nil, errors.New("the file is an Office document, but no workbook")
	}
	if chosen.Size < 0 || chosen.Size > int64(len(file)) {
		return nil, sheet.Damaged("it claims %d bytes, and has %d", chosen.Size, len(file))
	}
	stream = make([]byte, chosen.Size)
	// The library's time grows with the square of a read's length.
	for piece := range slices.Chunk(stream, 32<<10) {
		if _, err := io.ReadFull(chosen, piece); err != nil {
			return nil, sheet.Damaged("%w", err)
		}
	}
	return stream, nil
}

// hasSaneCounts checks a compound file's numbers of sectors against its size.
func (r *record) hasSaneCounts() bool {
	sectors := len(r.data)/512 + 1
	r.skip(40)
	directory, table := r.u32(), r.u32()
	r.skip(16)
	miniTable := r.u32()
	r.skip(4)
	return max(directory, table, miniTable, r.u32()) <= sectors && !r.short
}

// recountMiniTable lowers the header's count of the mini table's sectors to the length of their chain, as some programs overstate it.
func recountMiniTable(file []byte) {
	const shiftAt, firstAt, countAt, tablesAt, tablesListed, endOfChain = 30, 60, 64, 76, 109, 0xfffffffe
	number := func(at int) int { return (&record{data: file[min(at, len(file)):]}).u32() }
	size := 512
	if file[shiftAt] == 12 {
		size = 4096
	}
	perTable, next := size/4, number(firstAt)
	for count := range min(number(countAt), len(file)/size) {
		if next == endOfChain {
			binary.LittleEndian.PutUint32(file[countAt:], uint32(count))
		}
		if next/perTable >= tablesListed {
			return
		}
		next = number((number(tablesAt+next/perTable*4)+1)*size + next%perTable*4)
	}
}
