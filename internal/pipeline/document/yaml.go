package document

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

const tagMessage = "YAML tags are not allowed; quote a condition or other value that starts with !"

func (p *parser) parseYAML() *Node {
	loader, err := yaml.NewLoader(strings.NewReader(p.file.text))
	var first yaml.Node
	if err == nil {
		err = loader.Load(&first)
	}
	if errors.Is(err, io.EOF) {
		return &Node{Line: 1, Column: 1, file: p.file}
	}
	if err != nil {
		p.syntaxError(err)
		return nil
	}
	for {
		var next yaml.Node
		err := loader.Load(&next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			p.syntaxError(err)
			return nil
		}
		// A closing "---" starts an empty document, which is harmless.
		if next.Content[0].ShortTag() != "!!null" {
			p.report(next.Line, next.Column, "syntax", "a file holds one YAML document; move what follows --- to a file of its own")
			return nil
		}
	}
	c := converter{parser: p, size: len(p.file.text), anchors: map[*yaml.Node]measured{}}
	return c.convert(first.Content[0]).node
}

// syntaxError reports the parser's error, with the likely cause if it is one of
// those that scripts and references bring about.
func (p *parser) syntaxError(err error) {
	problem, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		p.report(1, 1, "syntax", "invalid YAML: %v", err)
		return
	}
	line, column := problem.Mark.Line, problem.Mark.Column
	if line == 0 {
		line, column = p.file.position(problem.Mark.Index)
	}
	context, hint := problem.ContextMark, ""
	switch rest := p.file.from(line, column); {
	case strings.Contains(problem.ContextMsg, "a tag"):
		p.report(context.Line, context.Column, "tag", tagMessage)
		return
	case strings.Contains(p.file.line(line), ": !"):
		hint = "; " + tagMessage
	case strings.HasPrefix(rest, "\t") || strings.Contains(problem.Message, "tab character"):
		hint = "; indent with spaces, not tabs"
	case strings.Contains(p.file.line(line-1)+p.file.line(line), ":\u00a0"):
		hint = "; a colon here or on the line before is followed by a no-break space, not a plain one"
	case strings.Contains(problem.ContextMsg, "flow") && strings.HasPrefix(p.file.from(line, column-1), "$"):
		hint = "; inside { } or [ ], quote a value that holds a reference"
	case strings.Contains(problem.Message, "mapping values"):
		hint = `; check the indentation, or quote a value that holds ": "`
	case strings.HasPrefix(rest, "@"):
		hint = "; quote a value that starts with @"
	case strings.Contains(problem.ContextMsg, "alias"):
		hint = "; quote a value that starts with *"
	case strings.Contains(problem.ContextMsg, "quoted scalar") && strings.Contains(problem.Message, "end of"),
		strings.Contains(problem.ContextMsg, "simple key"):
		line, column, hint = context.Line, context.Column, " "+problem.ContextMsg
	case strings.Contains(problem.Message, "expected key"):
		hint = "; check the indentation, and that a value that starts with a quote also ends with it"
	}
	p.report(line, column, "syntax", "invalid YAML: %s%s", problem.Message, hint)
}

// measured is a node with the size and depth that it would have if its aliases
// were written out. The node is nil after a fatal problem.
type measured struct {
	node        *Node
	size, depth int
}

type converter struct {
	*parser
	size    int // of the file, with the aliases met so far expanded
	anchors map[*yaml.Node]measured
}

func (c *converter) convert(y *yaml.Node) measured {
	if y.Kind == yaml.AliasNode {
		return c.alias(y)
	}
	n := &Node{Line: y.Line, Column: y.Column, file: c.file}
	m := measured{node: n, size: len(y.Value) + 2}
	children := make([]*Node, len(y.Content))
	for i, content := range y.Content {
		child := c.convert(content)
		if child.node == nil {
			return measured{}
		}
		children[i] = child.node
		m.size, m.depth = m.size+child.size, max(m.depth, child.depth+1)
	}
	if m.depth > maxNesting {
		c.report(y.Line, y.Column, "limit", "%v", errNesting)
		return measured{}
	}
	if y.Style&yaml.TaggedStyle != 0 || y.Tag == "!" {
		c.report(y.Line, y.Column, "tag", tagMessage)
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.Kind, n.Items = List, children
	case yaml.MappingNode:
		n.Kind = Map
		c.fill(n, children)
	default:
		n.Text, n.Plain = y.Value, y.Style&^yaml.TaggedStyle == 0
		if y.ShortTag() != "!!null" {
			n.Kind = Scalar
		}
		if y.Style&yaml.LiteralStyle != 0 {
			n.layout = literalBlock
		}
	}
	if y.Anchor != "" {
		c.anchors[y] = m
	}
	return m
}

func (c *converter) alias(y *yaml.Node) measured {
	target, ok := c.anchors[y.Alias]
	if !ok {
		c.report(y.Line, y.Column, "syntax", "the alias *%s is inside its own anchor", y.Value)
		return measured{}
	}
	c.size += target.size
	if c.size > c.limit {
		c.report(y.Line, y.Column, "limit", "with its aliases expanded, the file exceeds the limit of %d MiB", c.limit>>20)
		return measured{}
	}
	return target
}

// fill gives a map its entries from keys and values in turn. Its own keys win
// over merged ones, and an earlier merged map over a later.
func (c *converter) fill(n *Node, pairs []*Node) {
	var merged []*Node
	for i := 0; i < len(pairs); i += 2 {
		if key, value := pairs[i], pairs[i+1]; key.Plain && key.Text == "<<" {
			merged = append(merged, value.Elements()...)
		} else {
			c.add(n, key, value)
		}
	}
	for _, other := range merged {
		if other.Kind != Map {
			c.report(n.Line, n.Column, "syntax", "<< merges maps, not %s", other.Describe())
		}
		for _, entry := range other.Entries {
			if n.Get(entry.Key.Text) == nil {
				n.append(entry)
			}
		}
	}
}
