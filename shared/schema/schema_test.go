package schema

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestColumnNames(t *testing.T) {
	for headings, want := range map[string]string{
		"orderID|HTTPStatus|userIDs|Margin %|  Größe (cm) |订单 号|हिन्दी": "order_id|http_status|user_ids|margin_pct|größe_cm|订单_号|हिन्दी",
		"a|a|a_2||column_4": "a|a_3|a_2|column_4_2|column_4",
		"xmin|order|2024":   "xmin_|order|2024",
		"Cost $|Cost €|#|?": "cost_usd|cost_eur|num|6464c2b0",
		"Cafe\u0301":        "café",
	} {
		if got := strings.Join(ColumnNames(strings.Split(headings, "|")), "|"); got != want {
			t.Errorf("%s: %s, want %s", headings, got, want)
		}
	}
}

func TestNamesAreDistinctAndIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "A", "_", " ", "$", "-", "2", strings.Repeat("数", 20), "ctid"}
	for range 2000 {
		headings := make([]string, 6)
		for i := range headings {
			for range 1 + random.IntN(3) {
				headings[i] += pieces[random.IntN(len(pieces))]
			}
		}
		names := ColumnNames(headings)
		for i, name := range names {
			if name == "" || len(name) > MaxNameBytes || !utf8.ValidString(name) || slices.Contains(names[:i], name) || slices.Contains(reserved, name) {
				t.Fatalf("%q are named %q", headings, names)
			}
		}
		headings = slices.Compact(slices.Sorted(slices.Values(headings)))
		forward := ColumnNames(headings)
		slices.Reverse(headings)
		backward := ColumnNames(headings)
		if slices.Reverse(backward); !slices.Equal(forward, backward) {
			t.Fatalf("%q are named %q one way and %q the other", headings, forward, backward)
		}
	}
}

func TestParseType(t *testing.T) {
	for spelling, want := range map[string]string{
		"BIGINT": "integer", "varchar (20)": "text(20)", "numeric(12, 2)": "decimal(12,2)", "timestamp(3)": "timestamp(3)", "double precision": "float",
		"decimal(2,3)": "", "date(1)": "", "text); drop table t; --": "", "": "",
	} {
		if got, err := ParseType(spelling); got.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q: %s, %v; want %q", spelling, got, err, want)
		}
	}
}

func TestParseTableName(t *testing.T) {
	for text, want := range map[string]TableName{
		"t": {Table: "t"}, "My Sales.q1": {"My Sales", "q1"}, `"a.b"`: {Table: "a.b"}, `s."x""y"`: {"s", `x"y`}, "a.b.c": {}, ".t": {}, "": {},
	} {
		if got, err := ParseTableName(text); got != want || (err == nil) != (want.Table != "") {
			t.Errorf("%q: %+v, %v; want %+v", text, got, err, want)
		}
	}
}
