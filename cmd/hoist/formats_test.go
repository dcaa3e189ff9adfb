package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

// reading is a file, and the table that it must give.
type reading struct {
	content, options, columns string
	rows, says                []string
}

func (u *user) reads(cases []reading) {
	for _, c := range cases {
		u.Run(fmt.Sprintf("%.30q %s", c.content, c.options), func(t *testing.T) {
			db := targettest.PostgresAt(t, u.Address)
			db.Exec("DROP TABLE IF EXISTS t")
			(&user{T: t, Database: db}).load(c.content, c.options).succeeds(c.says...)
			if got := strings.Join(db.Columns("t"), " "); got != c.columns {
				t.Errorf("the columns are %q, want %q", got, c.columns)
			}
			db.Holds("t", c.rows...)
		})
	}
}

func (u *user) types(table string) string {
	return strings.Join(u.Query("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '"+table+"'::regclass AND attnum > 0 ORDER BY attnum"), ", ")
}

func TestUntidyText(t *testing.T) {
	const body = "a,1,2.5\nb,2,3.5\nc,3,4.5\n"
	rows := []string{"a|1|2.5", "b|2|3.5", "c|3|4.5"}
	newUser(t, targettest.Postgres(t)).reads([]reading{
		{"Stock report\n\nsite,n,kg\n" + body, "", "site n kg", rows, []string{"Stock report"}},
		{"Made by the scale,at noon,on Friday,in May\nsite,n,kg\n" + body, "", "site n kg", rows, []string{"Made by"}},
		{",Stock,\nsite,count,weight\n" + body, "--header-row 1 --header-rows 2", "site stock_count stock_weight", rows, nil},
		{"site,North,,South,\n,in,out,in,out\na,1,2,3,4\nb,5,6,7,8\n", "", "site north_in north_out south_in south_out", []string{"a|1|2|3|4", "b|5|6|7|8"}, []string{"joined"}},
		{"site,n,weight\n,pcs,kg\n" + body, "", "site n weight", rows, []string{"line 2"}},
		{"site,n,kg\n" + body + "\nSource: the depot's own count\n", "", "site n kg", rows, []string{"line 6", "Source"}},
		{"site,n,kg\n" + body + "\nday,open\n2024-01-02,true\n2024-01-03,false\n", "", "site n kg", rows, []string{"second table starts at line 6"}},
		{"site,n,kg\n" + body + "\nday,open\n2024-01-02,7\n", "--header-row 6", "day open", []string{"2024-01-02|7"}, nil},
		{"id,kg\n1,2\n2,3\n\nname,city,n\na,b,1\nc,d,2\n", "", "id kg", []string{"1|2", "2|3"}, []string{"second table starts at line 5"}},
		{"site,n,kg\n" + body + "x,y\n", "--end-row 4", "site n kg", rows, nil},
		{"site,n,kg\na,1,2.5\nb,2,3.5\nsite,n,kg\nc,3,4.5\n", "", "site n kg", rows, []string{"line 4"}},
		{strings.ReplaceAll("site,n,kg\n"+body, ",", "~|~"), "", "site n kg", rows, nil},
		{strings.ReplaceAll("site,n,kg\n"+body, ",", "^"), "", "site n kg", rows, nil},
		{"site,n,kg\r\na,1,2.5\rb,2,3.5\nc,3,4.5\r\n", "", "site n kg", rows, nil},
		{"'site','note'\n'a','x,y'\n'b','z'\n", "", "site note", []string{"a|x,y", "b|z"}, nil},
		{"site,n,kg\na,1,2.5\n\"x,9,9.5\nb,2,3.5\nc,3,4.5\n", "--max-rejects 1", "site n kg", rows, nil},
		{"fee,day\n\"$1,200.50\",5 Jan 2024\n-$3.00,17 March 2024\n", "", "fee day", []string{"1200.50|2024-01-05", "-3.00|2024-03-17"}, []string{"$"}},
		{"fee,n\n$1,1\n€2,2\n", "", "fee n", []string{"$1|1", "€2|2"}, nil},
	})
}

func TestJSONLoads(t *testing.T) {
	const big = "123456789012345678901234567890.000000001"
	late := strings.Repeat(`{"n":1}`+"\n", 3000) + `{"n":2,"more":{"x":"y"}}`
	u := newUser(t, targettest.Postgres(t))
	u.reads([]reading{
		{`{"id":9007199254740993,"at":{"city":"Køge","zip":"0123"},"tags":["a",1]}` + "\n\n" + `{"id":2,"sum":` + big + `,"tags":null}`, "", "id at_city at_zip tags sum",
			[]string{`9007199254740993|Køge|0123|["a",1]|` + null, "2|" + strings.Repeat(null+"|", 3) + big}, nil},
		{`[{"a":"", "b":" x "},{"a":"NA","b":null},{}]`, "", "a b", []string{"| x ", "NA|" + null, null + "|" + null}, nil},
		{`{"a":"\u00e9\n\ud83d\ude00","n":12E3}` + "\n" + `{"a":"x","n":1.234}`, "", "a n", []string{"é\n😀|12000", "x|1.234"}, nil},
		{`{"items":[{"a":1},{"a":2}]}`, "", "a", []string{"1", "2"}, nil},
		{`{"n":2,"data":{"items":[{"a":1},{"a":2}]}}`, "--records data.items", "a", []string{"1", "2"}, nil},
		{`{"n":2,"items":[{"a":1}]}`, "", "n items", []string{`2|[{"a":1}]`}, []string{"--records items"}},
		{`{"a":{"b":1}}` + "\n" + `{"a":{"c":2}}`, "--nested json", "a", []string{`{"b":1}`, `{"c":2}`}, nil},
		{"{\"a\":1}\n{\"a\":\n{\"a\":2,\"a\":3}\n{\"a\":4}\n", "--max-rejects 2", "a", []string{"1", "4"}, nil},
		{late, "--chunk-size 1KiB", "n more_x", append(slices.Repeat([]string{"1|" + null}, 3000), "2|y"), nil},
	})
	u.Exec("DROP TABLE t")
	u.load("[{\"a\":1},\n{\"a\":", "").fails("line 2", "cut off")
	u.load(`{"a":[{"b":1}]}`, "--records b").fails("--records b")
	u.load("{\"a\":1}\n[2]\n", "").fails("line 2", "not one JSON object")
	u.loadFrom(u.write("list.json", "[1,2]"), "").fails("not an object")
	u.loadFrom(u.write("noted.jsonl", "# made today\n{\"a\":1}\n"), "").fails("line 1", "not one JSON object")
	u.hasTables()
}

func parquetOf[T any](t *testing.T, rows []T, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquetLoads(t *testing.T) {
	type place struct {
		City string `parquet:"city"`
	}
	type row struct {
		ID    uint64           `parquet:"id"`
		Code  *string          `parquet:"code"`
		Fee   int64            `parquet:"fee,decimal(2:10)"`
		Ratio float64          `parquet:"ratio"`
		Day   int32            `parquet:"day,date"`
		At    time.Time        `parquet:"at,timestamp(microsecond)"`
		Place *place           `parquet:"place"`
		Tags  []int32          `parquet:"tags,list"`
		Marks map[string]int32 `parquet:"marks"`
	}
	u := newUser(t, targettest.Postgres(t))
	at := time.Date(1969, 12, 31, 23, 59, 59, 123456000, time.UTC)
	file := parquetOf(t, []row{
		{math.MaxUint64, new("12"), -5, 0.30000000000000004, -1, at, &place{" NA"}, []int32{1, 2}, map[string]int32{"a": 1}},
		{ID: 1, At: at},
	})
	u.load(file, "").succeeds()
	if got, want := u.types("t"), "numeric, text, numeric(10,2), double precision, date, timestamp with time zone, text, json, json"; got != want {
		t.Errorf("the types are %s, want %s", got, want)
	}
	u.Exec("ALTER TABLE t ALTER at TYPE timestamp USING at AT TIME ZONE 'UTC'")
	u.Holds("t", `18446744073709551615|12|-0.05|0.30000000000000004|1969-12-31|1969-12-31 23:59:59.123456| NA|[1,2]|{"a":1}`,
		"1|"+null+"|0.00|0|1970-01-01|1969-12-31 23:59:59.123456|"+null+"|[]|{}")
	u.Exec("DROP TABLE t")
	u.load(file[:len(file)-9], "").fails("cut off")

	type numbered struct {
		N int64 `parquet:"n"`
	}
	many := make([]numbered, 5000)
	for i := range many {
		many[i].N = int64(i)
	}
	u.load(parquetOf(t, many, parquet.MaxRowsPerRowGroup(300)), "--chunk-size 4KiB --key n").counts(job.Counts{Read: 5000, Inserted: 5000})
}
