package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/hoist-data/hoist/shared/sheet/sheettest"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

// bookRows takes each row's cells between bars. A cell is XML, a number, text or nothing.
func bookRows(rows ...string) string {
	var xml strings.Builder
	for _, row := range rows {
		xml.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			switch {
			case cell == "":
				xml.WriteString("<c/>")
			case cell[0] == '<':
				xml.WriteString(cell)
			case cell[0] <= '9':
				xml.WriteString("<c><v>" + cell + "</v></c>")
			default:
				xml.WriteString(`<c t="inlineStr"><is><t>` + cell + "</t></is></c>")
			}
		}
		xml.WriteString("</row>")
	}
	return "<sheetData>" + xml.String() + "</sheetData>"
}

func bookMerge(cells string) string {
	return `<mergeCells><mergeCell ref="` + cells + `"/></mergeCells>`
}

func bookOf(worksheet string) string { return string(sheettest.XLSX(worksheet).Zip(zip.Deflate)) }

func (u *user) bookLoad(content, options string) outcome {
	u.Helper()
	u.Exec("DROP TABLE IF EXISTS t")
	return u.loadFrom(u.write("in.xls", content), options)
}

func (u *user) bookMust(errs ...error) {
	u.Helper()
	for _, err := range errs {
		if err != nil {
			u.Fatal(err)
		}
	}
}

func TestWorkbookCellsAndOptions(t *testing.T) {
	dates := bookOf(bookRows("day|moment|clock", `<c s="1"><v>45351</v></c>|<c s="2"><v>45351.5</v></c>|<c s="3"><v>0.75</v></c>`))
	uncalculated := bookOf(bookRows("a|b", "1|<c><f>A2*2</f><v>2</v></c>", "2|<c><f>A3*2</f></c>"))
	footed := bookOf(bookRows("a|b", "x|1", "y|2", "z|3", "Checked|by me", "", ""))
	cases := []struct {
		name, content, options string
		rows, says             []string
	}{
		{"stored values", bookOf(bookRows("sum|zip", `0.30000000000000004|<c s="4"><v>501</v></c>`)), "", []string{"0.3|00501"}, nil},
		{"dates", dates, "", []string{"2024-02-29|2024-02-29 12:00:00|18:00:00"}, nil},
		{"dates as text", dates, "--all-text", []string{"2024-02-29|2024-02-29T12:00:00|18:00:00"}, nil},
		{"formulas", uncalculated, "--max-rejects 1", []string{"1|2"}, nil},
		{"errors", bookOf(bookRows("a|b", "1|5", `2|<c t="e"><v>#DIV/0!</v></c>`, `3|<c t="e"><v>#DIV/0!</v></c>`)), "",
			[]string{"1|5", "2|" + null, "3|" + null}, []string{"#DIV/0!", "NULL: 2"}},
		{"merges", bookOf(bookRows("a|b", "x|1", "|2", "|3") + bookMerge("A2:A3")), "", []string{"x|1", "x|2", null + "|3"}, nil},
		{"a merge that begins above the start", bookOf(bookRows("a|b", "x|1", "|2", "y|3") + bookMerge("A2:A3")), "--header-row 1 --start-row 3", []string{"x|2", "y|3"}, nil},
		{"the same with no header", bookOf(bookRows("x|1", "|2", "y|3") + bookMerge("A1:A2")), "--no-header --start-row 2", []string{"x|2", "y|3"}, nil},
		{"a record two rows tall", bookOf(bookRows("a|b", "x|1", "|", "y|3") + bookMerge("A2:A3") + bookMerge("B2:B3")), "", []string{"x|1", "y|3"}, nil},
		{"a merged heading is no data", bookOf(bookRows("a|b", "|2", "y|3") + bookMerge("A1:A2")), "--header-row 1", []string{null + "|2", "y|3"}, nil},
		{"gaps and a small dimension", bookOf(`<dimension ref="A1"/>` + bookRows("a|b|c", "1||3", "", "4")), "", []string{"1|" + null + "|3", "4|" + null + "|" + null}, nil},
		{"a footer", footed, "--skip-footer 1", []string{"x|1", "y|2", "z|3"}, []string{"--skip-footer"}},
		{"an end row", footed, "--end-row 3", []string{"x|1", "y|2"}, nil},
		{"a web page", "<html><meta charset=windows-1252><table><tr><th>a<th>b<tr><td>caf\xe9<td>1</table></html>", "", []string{"café|1"}, nil},
		{"Excel 2003 XML", `<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet Name="S"><Table>` +
			`<Row><Cell><Data Type="String">a</Data></Cell></Row><Row><Cell><Data Type="Number">1.5</Data></Cell></Row></Table></Worksheet></Workbook>`, "", []string{"1.5"}, nil},
		{"tab-separated text", "a\tb\nx\t1\n", "", []string{"x|1"}, nil},
	}
	u := newUser(t, targettest.SQLite(t))
	for _, c := range cases {
		u.Log(c.name)
		u.bookLoad(c.content, c.options).succeeds(c.says...)
		u.Holds("t", c.rows...)
	}
	u.bookLoad(bookOf(bookRows(`<c t="e"><v>#N/A</v></c>`)), "").fails("has no values, only errors")
	u.bookLoad(uncalculated, "").fails("cell B3", "no stored result")
	u.bookLoad(string(sheettest.Compound("EncryptedPackage", nil)), "").fails("encrypted", "password")
}

func TestWorkbookOpensAtItsFirstVisibleSheet(t *testing.T) {
	u, book := newUser(t, targettest.SQLite(t)), excelize.NewFile()
	defer book.Close()
	shown, err := book.NewSheet("Shown")
	book.SetActiveSheet(shown)
	date, styleErr := book.NewStyle(&excelize.Style{NumFmt: 14})
	u.bookMust(err, styleErr, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}),
		book.SetSheetCol("Sheet1", "A1", &[]any{"secret", 1}), book.SetSheetVisible("Sheet1", false),
		book.SetSheetRow("Shown", "A1", &[]any{"day", "note"}), book.SetCellInt("Shown", "A2", 43889), book.SetCellStyle("Shown", "A2", "A2", date),
		book.SetCellRichText("Shown", "B2", []excelize.RichTextRun{{Text: "so "}, {Text: "bold", Font: &excelize.Font{Bold: true}}}))
	content, err := book.WriteToBuffer()
	u.bookMust(err)
	u.bookLoad(content.String(), "").succeeds("only sheet", "Sheet1")
	u.Holds("t", "2024-02-29|so bold")
	u.bookLoad(content.String(), "--sheet sheet1").succeeds()
	u.Holds("t", "1")
	u.bookLoad(content.String(), "--sheet Other").fails("no sheet", "Shown")
}

func TestWorkbookMergesThatAreStoredFarAfterTheirRows(t *testing.T) {
	rows := []string{"region|n", "north|2", "|3"}
	for n := 4; n < 30_000; n++ {
		rows = append(rows, fmt.Sprint("south|", n))
	}
	merges := `<mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="A29999:A30000"/></mergeCells>`
	// Left uncompressed, it is too large to be searched for merges first.
	content := string(sheettest.XLSX(bookRows(append(rows, "|30000")...) + merges).Zip(zip.Store))
	u := newUser(t, targettest.SQLite(t))
	for options, want := range map[string]string{"": "north|2 south|29997", "--key region,n --skip-footer 1": "north|2 south|29996", "--end-row 3": "north|2"} {
		u.bookLoad(content, options).succeeds()
		if got := strings.Join(u.Query("SELECT region, count(*) FROM t GROUP BY 1 ORDER BY 1"), " "); got != want {
			t.Errorf("%q: got %s, want %s", options, got, want)
		}
	}
}

// bookBomb has a part of a gibibyte of spaces. One compressed block is repeated, which is quick to build.
func (u *user) bookBomb(part string) string {
	const blocks = 1024
	var block, file bytes.Buffer
	spaces, checksum := bytes.Repeat([]byte(" "), 1<<20), uint32(0)
	compressor, err := flate.NewWriter(&block, flate.BestCompression)
	u.bookMust(err)
	_, err = compressor.Write(spaces)
	u.bookMust(err, compressor.Flush())
	for range blocks {
		checksum = crc32.Update(checksum, crc32.IEEETable, spaces)
	}
	packed, archive := append(bytes.Repeat(block.Bytes(), blocks), "\x03\x00"...), zip.NewWriter(&file)
	entry, err := archive.CreateRaw(&zip.FileHeader{Name: part, Method: zip.Deflate, CRC32: checksum, CompressedSize64: uint64(len(packed)), UncompressedSize64: blocks << 20})
	u.bookMust(err)
	_, err = entry.Write(packed)
	u.bookMust(err)
	for name, content := range sheettest.XLSX(bookRows(`<c t="s"><v>0</v></c>`)) {
		if name != part {
			entry, err = archive.Create(name)
			u.bookMust(err)
			_, err = io.WriteString(entry, content)
			u.bookMust(err)
		}
	}
	u.bookMust(archive.Close())
	return file.String()
}

func TestWorkbooksThatClaimTooMuchTakeLittleMemory(t *testing.T) {
	u := newUser(t, targettest.SQLite(t))
	cases := []struct {
		name, content, refusal string
		rows                   []string
	}{
		{"a bomb in the sheet", u.bookBomb(sheettest.SheetPart), "expands to over", nil},
		{"a bomb in the strings", u.bookBomb(sheettest.StringsPart), "expands to over", nil},
		{"a dimension", bookOf(`<dimension ref="A1:XFD1048576"/>` + bookRows("a|b", "1|2")), "", []string{"1|2"}},
		{"a merge", bookOf(bookRows("a|b", "1|2", "|3") + bookMerge("A2:XFD4000000000")), "", []string{"1|2", "1|3"}},
		{"the last cell", bookOf(bookRows("a|b", "1|2", `<c r="XFD1048576"><v>1</v></c>`)), "cell XFD1048576 is past column", nil},
		{"a row past the last", bookOf(bookRows("a|b", "1|2", `<c r="A4000000000"><v>1</v></c>`)), "a sheet ends at 1048576", nil},
	}
	for _, c := range cases {
		u.Log(c.name)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		o := u.bookLoad(c.content, "")
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
			t.Errorf("%s took %d MiB", c.name, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
		if c.refusal != "" {
			o.fails(c.refusal)
		} else {
			o.succeeds()
			u.Holds("t", c.rows...)
		}
	}
}
