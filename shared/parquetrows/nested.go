package parquetrows

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/hoist-data/hoist/shared/schema"
)

type fieldKind uint8

const (
	leaf fieldKind = iota
	group
	list
	dictionary
)

// field is a node of the schema. The levels are those at which it is present, and at which it repeats.
type field struct {
	name, heading          string
	kind                   fieldKind
	repeated               bool
	definition, repetition int
	children               []*field
	// Its stored columns are those from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	spelling
}

func (f *File) newField(column *parquet.Column) *field {
	node := &field{name: column.Name(), repeated: column.Repeated(), definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(), firstLeaf: len(f.leaves)}
	if column.Leaf() {
		node.spelling, f.leaves = spellingOf(column.Type()), append(f.leaves, node)
	} else {
		node.kind = group
	}
	for _, child := range column.Columns() {
		if made := f.newField(child); made.endLeaf > made.firstLeaf {
			node.children = append(node.children, made)
		}
	}
	if node.endLeaf = len(f.leaves); len(node.children) == 1 && node.children[0].repeated {
		switch name := column.Type().String(); {
		case name == "LIST":
			node.kind = list
		case name == "MAP" && len(node.children[0].children) == 2:
			node.kind = dictionary
		}
	}
	return node
}

func (node *field) columnType() schema.Type {
	if node.kind != leaf || node.repeated {
		return schema.Type{Kind: schema.JSON}
	}
	return node.typ
}

func (s *Scanner) isPresent(node *field) bool {
	return s.values[node.firstLeaf][0].DefinitionLevel() >= node.definition
}

// pass takes the one value that each stored column has for a node that is absent.
func (s *Scanner) pass(node *field) {
	for at := node.firstLeaf; at < node.endLeaf; at++ {
		s.values[at] = s.values[at][1:]
	}
}

// appendJSON takes the node's values from the row.
func (s *Scanner) appendJSON(dst []byte, node *field) []byte {
	switch {
	case node.repeated:
		return append(s.appendEach(append(dst, '['), node, func(dst []byte) []byte { return s.appendPresent(dst, node) }), ']')
	case !s.isPresent(node):
		s.pass(node)
		return append(dst, "null"...)
	}
	return s.appendPresent(dst, node)
}

func (s *Scanner) appendEach(dst []byte, node *field, appendOne func([]byte) []byte) []byte {
	if !s.isPresent(node) {
		s.pass(node)
		return dst
	}
	for {
		dst = appendOne(dst)
		if rest := s.values[node.firstLeaf]; len(rest) == 0 || rest[0].RepetitionLevel() < node.repetition {
			return dst
		}
		dst = append(dst, ',')
	}
}

func (s *Scanner) appendPresent(dst []byte, node *field) []byte {
	switch node.kind {
	case leaf:
		start := len(dst)
		dst = node.spell(dst, &s.values[node.firstLeaf][0])
		s.pass(node)
		if kind := node.typ.Kind; (kind == schema.Boolean || kind == schema.Integer || kind == schema.Decimal || kind == schema.Float || kind == schema.JSON) && jsontext.Value(dst[start:]).IsValid() {
			return dst
		}
		return appendQuoted(dst[:start], bytes.Clone(dst[start:]))
	case list:
		entry := node.children[0]
		// Old programs left out the level between a list and its elements.
		if len(entry.children) != 1 || entry.name == "array" || entry.name == node.name+"_tuple" {
			return s.appendJSON(dst, entry)
		}
		return append(s.appendEach(append(dst, '['), entry, func(dst []byte) []byte { return s.appendJSON(dst, entry.children[0]) }), ']')
	case dictionary:
		entry := node.children[0]
		return append(s.appendEach(append(dst, '{'), entry, func(dst []byte) []byte {
			start := len(dst)
			if dst = s.appendJSON(dst, entry.children[0]); dst[start] != '"' {
				dst = appendQuoted(dst[:start], bytes.Clone(dst[start:]))
			}
			return s.appendJSON(append(dst, ':'), entry.children[1])
		}), '}')
	}
	for i, child := range node.children {
		dst = s.appendJSON(append(appendQuoted(append(dst, "{,"[min(i, 1)]), []byte(child.name)), ':'), child)
	}
	return append(dst, '}')
}

// appendQuoted leaves bytes that are no text as they are, so the row is found to be bad.
func appendQuoted(dst, text []byte) []byte {
	quoted, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return append(dst, text...)
	}
	return quoted
}
