// Package sheettest builds workbooks for tests, and shows what is read from them.
package sheettest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/hoist-data/hoist/shared/sheet"
)

// The parts of an XLSX file that tests replace.
const (
	WorkbookPart = "xl/workbook.xml"
	LinksPart    = "xl/_rels/workbook.xml.rels"
	SheetPart    = "xl/worksheets/sheet1.xml"
	StringsPart  = "xl/sharedStrings.xml"
	StylesPart   = "xl/styles.xml"
)

// Parts is an XLSX file's content, by name.
type Parts map[string]string

// XLSX has one sheet, with that XML inside its root. Its styles 1 to 4 are a date, a date and time, a time and 00000.
func XLSX(worksheet string) Parts {
	return Parts{
		WorkbookPart: `<workbook xmlns:r="r"><sheets><sheet name="Data" r:id="a"/></sheets></workbook>`,
		LinksPart:    `<Relationships><Relationship Id="a" Type="/worksheet" Target="worksheets/sheet1.xml"/></Relationships>`,
		SheetPart:    `<?xml version="1.0"?><worksheet>` + worksheet + `</worksheet>`,
		StylesPart: `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>` +
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
	}
}

// With sets a part.
func (p Parts) With(name, content string) Parts {
	p[name] = content
	return p
}

// Zip packs the parts by a method such as [zip.Deflate].
func (p Parts) Zip(method uint16) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method}) // A buffer takes every write.
		_, _ = io.WriteString(entry, p[name])
	}
	_ = archive.Close()
	return file.Bytes()
}

// Pack joins numbers of fixed size, and slices of them, in little-endian order.
func Pack(values ...any) (packed []byte) {
	for _, value := range values {
		var err error
		if packed, err = binary.Append(packed, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return packed
}

// Compound wraps a stream of up to 6 MiB in a compound file.
func Compound(name string, stream []byte) []byte {
	const sector, perTable, smallestStream, free, end, tableMark = 512, 128, 4096, -1, -2, -3
	size := max(len(stream), smallestStream)
	sectors := (size + sector - 1) / sector
	tables := (sectors+1)/(perTable-1) + 1
	// The stream comes first, then the directory, then the tables.
	next, places := slices.Repeat([]int32{free}, tables*perTable), slices.Repeat([]int32{free}, 109)
	for i := range sectors {
		next[i] = int32(i + 1)
	}
	next[sectors-1], next[sectors] = end, end
	for i := range tables {
		next[sectors+1+i], places[i] = tableMark, int32(sectors+1+i)
	}
	entry := func(name string, kind uint8, child, start int32, size int) []byte {
		var units [32]uint16
		length := copy(units[:], utf16.Encode([]rune(name)))
		return Pack(units, uint16(2*length+2), kind, uint8(1), []int32{free, free, child}, [36]byte{}, start, int64(size))
	}
	return Pack([]byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), [16]byte{}, []uint16{0x3e, 3, 0xfffe, 9, 6, 0, 0, 0},
		[]int32{0, int32(tables), int32(sectors), 0, smallestStream, end, 0, end, 0}, places,
		stream, make([]byte, sectors*sector-len(stream)),
		entry("Root Entry", 5, 1, end, 0), entry(name, 2, free, 0, size), [256]byte{}, next)
}

// Rows shows each of a sheet's rows that is not blank as its number and its fields, then any error values and fault.
func Rows(book sheet.Book, index int) (rows []string, err error) {
	source, err := book.Open(index)
	if err != nil {
		return nil, err
	}
	merges, err := source.Merges()
	if source.Close(); err != nil {
		return nil, err
	}
	if source, err = book.Open(index); err != nil {
		return nil, err
	}
	defer source.Close()
	scanner := sheet.NewScanner(source, 0, merges, sheet.Limits{Bytes: 16 << 20})
	for row := scanner.Scan(); row != nil; row = scanner.Scan() {
		if row.Blank() {
			continue
		}
		fields := make([]string, len(row.Fields))
		for i, field := range row.Fields {
			fields[i] = string(field.Bytes)
		}
		words := slices.Concat([]string{fmt.Sprintf("%d:%s", row.Offset+1, strings.Join(fields, "|"))}, row.Voids, []string{row.Malformed})
		rows = append(rows, strings.TrimSuffix(strings.Join(words, " "), " "))
	}
	return rows, scanner.Err()
}
