package xlsx

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"

	"github.com/hoist-data/hoist/shared/sheet"
)

// ErrTooLarge means that Excel would cut something off.
var ErrTooLarge = errors.New("a sheet holds at most 1,048,576 rows, and a cell 32,767 characters")

const (
	mainSpace = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linkTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	links     = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	partTypes = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

func fixedParts(sheetName string) [][2]string {
	return [][2]string{
		{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + partTypes + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + partTypes + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partTypes + `worksheet+xml"/></Types>`},
		{"_rels/.rels", links + `<Relationship Id="rId1" Type="` + linkTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/_rels/workbook.xml.rels", links + `<Relationship Id="rId1" Type="` + linkTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + linkTypes + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook ` + mainSpace + ` xmlns:r="` + linkTypes + `"><sheets><sheet name="` + sheetName + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		// Format 49 is text, so what is typed into a cell stays as typed.
		{"xl/styles.xml", `<styleSheet ` + mainSpace + `><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
			`<fills count="1"><fill><patternFill patternType="none"/></fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>` +
			`<cellXfs count="2"><xf/><xf numFmtId="49" applyNumberFormat="1"/></cellXfs></styleSheet>`},
	}
}

// unspellable matches what XML cannot hold, and the start of text that would pass for an escape.
var unspellable = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x`)

// WriteTexts writes a workbook of one sheet, whose name must be plain letters, in which every cell is text.
func WriteTexts(w io.Writer, sheetName string, rows iter.Seq[[][]byte]) error {
	archive := zip.NewWriter(w)
	var out *bufio.Writer
	for _, part := range append(fixedParts(sheetName), [2]string{"xl/worksheets/sheet1.xml", `<worksheet ` + mainSpace + `><sheetData>`}) {
		entry, err := archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(entry, xml.Header+part[1])
		}
		if err != nil {
			return err
		}
		out = bufio.NewWriter(entry)
	}
	number := 0
	for row := range rows {
		number++
		fmt.Fprintf(out, `<row r="%d">`, number)
		for column, text := range row {
			if number > sheet.MaxRows || len(text) > math.MaxInt16 && len(utf16.Encode([]rune(string(text)))) > math.MaxInt16 {
				return ErrTooLarge
			}
			fmt.Fprintf(out, `<c r="%s%d" s="1" t="inlineStr"><is><t xml:space="preserve">`, sheet.ColumnName(column), number)
			_ = xml.EscapeText(out, unspellable.ReplaceAllFunc(text, escapeUnit)) // Flush reports any error.
			fmt.Fprint(out, "</t></is></c>")
		}
		fmt.Fprint(out, "</row>")
	}
	fmt.Fprint(out, "</sheetData></worksheet>")
	return errors.Join(out.Flush(), archive.Close())
}

func escapeUnit(match []byte) []byte {
	first, size := utf8.DecodeRune(match)
	return append(fmt.Appendf(nil, "_x%04X_", first), match[size:]...)
}
