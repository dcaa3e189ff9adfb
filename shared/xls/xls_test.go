package xls

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/hoist-data/hoist/shared/sheet"
	"github.com/hoist-data/hoist/shared/sheet/sheettest"
)

const biff5, biff8 = 0x0500, 0x0600

// The styles that [workbook] defines.
const plain, date, clock, zipCode = 0, 1, 2, 3

func rec(kind uint16, fields ...any) []byte {
	body := sheettest.Pack(fields...)
	return sheettest.Pack(kind, uint16(len(body)), body)
}

func cellRec(kind, row, column, style uint16, fields ...any) []byte {
	return rec(kind, row, column, style, sheettest.Pack(fields...))
}

func narrow(text string) []byte { return sheettest.Pack(uint16(len(text)), uint8(0), []byte(text)) }

func wide(text string) []byte {
	units := utf16.Encode([]rune(text))
	return sheettest.Pack(uint16(len(units)), uint8(1), units)
}

func formula(column uint16, result any) []byte {
	return cellRec(formulaRecord, 0, column, plain, result, [8]byte{})
}

func font(script uint8) []byte { return rec(fontRecord, [12]byte{}, script) }

// misplaced changes where a [workbook] says that its sheet is.
func misplaced(stream []byte, by int) []byte {
	offset := stream[bytes.Index(stream, []byte("\x04\x00Data"))-6:]
	binary.LittleEndian.PutUint32(offset, uint32(int(binary.LittleEndian.Uint32(offset))+by))
	return stream
}

func special(kind, value uint64) uint64 { return 0xffff<<48 | value<<16 | kind }

// workbook is a stream with one sheet.
func workbook(version uint16, globals []byte, cells ...[]byte) []byte {
	name, mask := []byte("\x04\x00Data"), narrow("00000")
	if version == biff5 {
		name, mask = []byte("\x04Data"), []byte("\x0500000")
	}
	head := slices.Concat(rec(bofRecord, version, uint16(5)), globals, rec(formatRecord, uint16(164), mask))
	for _, format := range []uint16{0, 14, 21, 164} {
		head = append(head, rec(xfRecord, uint16(0), format)...)
	}
	tail := func(offset int) []byte {
		return slices.Concat(rec(boundSheetRecord, uint32(offset), uint16(0), name), rec(eofRecord))
	}
	return slices.Concat(head, tail(len(head)+len(tail(0))), rec(bofRecord, version, uint16(0x10)), slices.Concat(cells...), rec(eofRecord))
}

func firstSheet(file []byte) ([]string, error) {
	book, err := Open(file, nil)
	if err != nil || len(book.Sheets()) == 0 {
		return nil, err
	}
	return sheettest.Rows(book, 0)
}

var readable = []struct {
	name   string
	stream []byte
	want   []string
}{
	{"numbers", workbook(biff8, nil, cellRec(numberRecord, 0, 0, plain, 0.30000000000000004), cellRec(rkRecord, 0, 1, plain, int32(-1234<<2|3)),
		rec(mulRKRecord, []uint16{0, 2}, uint16(plain), uint32(0x3ff80000), uint16(zipCode), uint32(501<<2|2), uint16(3))), []string{"1:0.3|-12.34|1.5|00501"}},
	{"dates", workbook(biff8, nil, cellRec(numberRecord, 0, 0, date, 45351.0), cellRec(numberRecord, 0, 1, clock, 0.75)), []string{"1:2024-02-29|18:00:00"}},
	{"the 1904 system", workbook(biff8, rec(dateModeRecord, uint16(1)), cellRec(numberRecord, 0, 0, date, 43889.0)), []string{"1:2024-02-29"}},
	{"a rich string that widens in its next record", workbook(biff8,
		slices.Concat(rec(sstRecord, [8]byte{}, uint16(3), uint8(8), uint16(1), []byte("a\xe9")), rec(continueRecord, uint8(1), uint16('東'), [4]byte{}, wide("😀"))),
		cellRec(labelSSTRecord, 0, 0, plain, uint32(0)), cellRec(labelSSTRecord, 0, 1, plain, uint32(1))), []string{"1:aé東|😀"}},
	{"a missing string", workbook(biff8, nil, cellRec(labelSSTRecord, 0, 0, plain, uint32(7))), []string{"1: cell A1 is not valid text; open the workbook, and save it again"}},
	{"cached results", workbook(biff8, nil, formula(0, 2.0), formula(1, special(0, 0)), rec(stringRecord, narrow("x")), formula(2, special(3, 0)), formula(3, special(1, 1)),
		formula(4, special(2, 7)), cellRec(boolErrRecord, 0, 5, plain, []byte{0x2a, 1})), []string{"1:2|x||true #DIV/0! #N/A"}},
	{"no cached result", workbook(biff8, nil, formula(1, special(0, 0))),
		[]string{"1: cell B1 has a formula with no stored result; open the workbook in a spreadsheet program, and save it again"}},
	{"merges, disorder and a chart", workbook(biff8, nil, cellRec(labelRecord, 3, 1, plain, narrow("b")), cellRec(labelRecord, 2, 0, plain, narrow("a")),
		rec(bofRecord), cellRec(numberRecord, 0, 0, plain, 9.0), rec(eofRecord), rec(mergeCellsRecord, []uint16{1, 2, 3, 0, 0})), []string{"3:a", "4:a|b"}},
	{"a code page", workbook(biff5, rec(codePageRecord, uint16(1251)), cellRec(labelRecord, 0, 0, plain, []byte("\x02\x00\xe4\xe0")), cellRec(numberRecord, 0, 1, zipCode, 7.0)),
		[]string{"1:да|00007"}},
	{"a font's script", workbook(biff5, slices.Concat(font(0), font(204), font(0)), cellRec(labelRecord, 0, 0, plain, []byte("\x02\x00\xe4\xe0"))), []string{"1:да"}},
	{"a code page before a font's script", workbook(biff5, slices.Concat(rec(codePageRecord, uint16(1252)), font(204)), cellRec(labelRecord, 0, 0, plain, []byte("\x01\x00\xe4"))),
		[]string{"1:ä"}},
	{"an offset past the sheet's start", misplaced(workbook(biff8, nil, cellRec(numberRecord, 0, 0, plain, 7.0)), 8), []string{"1:7"}},
	{"a sheet alone", slices.Concat(rec(bofRecord, []uint16{0, 0x10}), cellRec(numberRecord, 0, 0, plain, 7.0), rec(eofRecord)), []string{"1:7"}},
}

func TestCells(t *testing.T) {
	for _, c := range readable {
		for _, file := range [][]byte{c.stream, sheettest.Compound("Workbook", c.stream)} {
			if got, err := firstSheet(file); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q and %v, want %q", c.name, got, err, c.want)
			}
		}
	}
}

func TestALongStreamIsReadWhole(t *testing.T) {
	var cells [][]byte
	for row := range uint16(20_000) {
		cells = append(cells, cellRec(numberRecord, row, 0, plain, float64(row)))
	}
	if got, err := firstSheet(sheettest.Compound("Book", workbook(biff5, nil, cells...))); len(got) != len(cells) || got[len(got)-1] != "20000:19999" {
		t.Errorf("got %d rows and %v", len(got), err)
	}
}

func TestAnOverstatedMiniTableIsRecounted(t *testing.T) {
	file := sheettest.Compound("Workbook", readable[0].stream)
	const lastSectorOfStream = 7
	copy(file[60:], sheettest.Pack(uint32(lastSectorOfStream), uint32(17)))
	if got, err := firstSheet(file); !slices.Equal(got, readable[0].want) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestANamedEncodingOverridesTheCodePage(t *testing.T) {
	book, err := Open(workbook(biff5, rec(codePageRecord, uint16(1252)), cellRec(labelRecord, 0, 0, plain, []byte("\x02\x00\xe4\xe0"))), charmap.Windows1251)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := sheettest.Rows(book, 0); !slices.Equal(got, []string{"1:да"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	whole := readable[0].stream
	boastful := sheettest.Compound("Workbook", whole)
	copy(boastful[44:], "\xff\xff\xff\x7f")
	for says, file := range map[string][]byte{
		sheet.ErrEncrypted.Error(): workbook(biff8, rec(filePassRecord)),
		"encrypted":                sheettest.Compound("EncryptedPackage", nil),
		"no workbook":              sheettest.Compound("WordDocument", nil),
		"Excel 4":                  rec(0x0409, []uint16{0, 0x10}),
		"--encoding":               workbook(biff5, rec(codePageRecord, uint16(1))),
		"has no end":               whole[:len(whole)-1],
		"too short":                workbook(biff8, nil, cellRec(numberRecord, 0, 0, plain)),
		"claims more":              boastful,
		"not where it is said":     misplaced(workbook(biff8, nil), 1000),
		"same place":               workbook(biff8, bytes.Repeat(rec(boundSheetRecord, [8]byte{}), 2)),
	} {
		if _, err := firstSheet(file); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

// FuzzXLS has bare streams among its seeds, so that most changes reach the records.
func FuzzXLS(f *testing.F) {
	for _, c := range readable {
		f.Add(c.stream)
	}
	f.Add(sheettest.Compound("Workbook", readable[0].stream))
	f.Fuzz(func(t *testing.T, file []byte) {
		rows, _ := firstSheet(file)
		for _, row := range rows {
			if !utf8.ValidString(row) {
				t.Fatalf("%q is not valid text", row)
			}
		}
	})
}
