package schema

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Column is one column of a table.
type Column struct {
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	NotNull     bool   `json:"not_null,omitempty"`
	Description string `json:"description,omitempty"`
	// Default is what a new column takes when a row leaves it out.
	Default *Default `json:"default,omitempty"`
	// Filled means that the target supplies a value when a row leaves the column out.
	Filled bool `json:"filled,omitempty"`
	// Generated means that the target computes the column and accepts no value for it.
	Generated bool `json:"generated,omitempty"`
	// Permanent means that a row's value can be given, but never updated.
	Permanent bool `json:"permanent,omitempty"`
	// Native holds the target's own words for an existing column.
	Native Native `json:"native,omitzero"`
}

// Default is a literal value in its canonical spelling, or the time of writing.
type Default struct {
	Literal string `json:"literal,omitempty"`
	Now     bool   `json:"now,omitempty"`
}

// Native is SQL text that a target read from its own catalog.
type Native struct {
	Type string `json:"type,omitempty"`
	// Base is the type without its domain, length or precision.
	Base      string `json:"base,omitempty"`
	Collation string `json:"collation,omitempty"`
	// Cast means that the type has rules of its own, which only the target can check.
	Cast bool `json:"cast,omitempty"`
	// Exacting means that the type can lose part of a value unseen, so values must be spelt as it prints them.
	Exacting bool `json:"exacting,omitempty"`
	// Converted means that the work file's encoding is not the column's own.
	Converted bool `json:"converted,omitempty"`
}

// Required reports whether a load must give the column a value.
func (c Column) Required() bool { return c.NotNull && !c.Filled && !c.Generated }

// Table is a table that exists or is about to.
type Table struct {
	Name        TableName `json:"name"`
	Description string    `json:"description,omitempty"`
	Columns     []Column  `json:"columns"`
	PrimaryKey  []string  `json:"primary_key,omitempty"`
	// Unique lists the other sets of columns on which no two rows agree.
	Unique [][]string `json:"unique,omitempty"`
	// RowSecurity means that policies filter what may be written.
	RowSecurity bool `json:"row_security,omitempty"`
	// Deferrable means that some uniqueness is checked only at commit.
	Deferrable bool `json:"deferrable,omitempty"`
	// SelfReferring means that a row can refer to another, even a later one.
	SelfReferring bool `json:"self_referring,omitempty"`
	// ResolvesConflicts means that the table itself would replace or drop a row whose key is taken.
	ResolvesConflicts bool `json:"resolves_conflicts,omitempty"`
}

// Index returns the position of the named column, or -1.
func (t *Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Keys lists the primary key, if there is one, and then the other unique keys.
func (t *Table) Keys() [][]string {
	if len(t.PrimaryKey) == 0 {
		return t.Unique
	}
	return append([][]string{t.PrimaryKey}, t.Unique...)
}

// Enforces reports whether the table itself keeps these columns unique.
func (t *Table) Enforces(key []string) bool {
	return slices.ContainsFunc(t.Keys(), func(unique []string) bool {
		return !slices.ContainsFunc(unique, func(name string) bool { return !slices.Contains(key, name) })
	})
}

// OwnPrefix starts the names of Hoist's own tables.
const OwnPrefix = "_hoist_"

// TableName is a table's name and, optionally, its schema's.
type TableName struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
}

var tableSyntax = regexp.MustCompile(`^(?:("(?:[^"\x00]|"")+"|[^."\x00][^.\x00]*)\.)?("(?:[^"\x00]|"")+"|[^."\x00][^.\x00]*)$`)

// ParseTableName reads table or schema.table. Double quotes let a part hold a dot.
func ParseTableName(text string) (TableName, error) {
	match := tableSyntax.FindStringSubmatch(text)
	if match == nil {
		return TableName{}, errors.New("write the table as name or schema.name, with double quotes around a part that holds a dot")
	}
	if strings.HasPrefix(unquote(match[2]), OwnPrefix) {
		return TableName{}, errors.New("tables whose names start with _hoist_ are Hoist's own")
	}
	return TableName{Schema: unquote(match[1]), Table: unquote(match[2])}, nil
}

func unquote(part string) string {
	if !strings.HasPrefix(part, `"`) {
		return part
	}
	return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
}

func (n TableName) String() string {
	if n.Schema == "" {
		return n.Table
	}
	return n.Schema + "." + n.Table
}
