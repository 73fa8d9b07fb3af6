package debezium

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"
)

func readYAML(text string) ([]group, *fault) {
	var groups []group
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return groups, nil
		}
		if err != nil {
			var line int
			if at, ok := errors.AsType[*yaml.LoadError](err); ok {
				line = at.Mark.Line
			}
			return nil, syntaxFault(line, "YAML")
		}
		groups = appendGroups(groups, inYAML, &document)
	}
}

// readJSON takes comments and trailing commas too.
func readJSON(text string) ([]group, *fault) {
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		var line int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // the rest quotes the file
		return nil, syntaxFault(min(line, strings.Count(strings.TrimRight(text, "\n"), "\n")+1), "JSON")
	}
	line, counted := 1, 0
	var convert func(hujson.Value) *yaml.Node
	convert = func(v hujson.Value) *yaml.Node {
		line, counted = line+strings.Count(text[counted:v.StartOffset], "\n"), v.StartOffset
		node := &yaml.Node{Line: line}
		switch v := v.Value.(type) {
		case hujson.Literal:
			if node.Kind = yaml.ScalarNode; v.Kind() != 'n' {
				node.Value, node.Tag = v.String(), "!!str"
			}
		case *hujson.Array:
			node.Kind = yaml.SequenceNode
			for _, element := range v.Elements {
				node.Content = append(node.Content, convert(element))
			}
		case *hujson.Object:
			node.Kind = yaml.MappingNode
			for _, member := range v.Members {
				node.Content = append(node.Content, convert(member.Name), convert(member.Value))
			}
		}
		return node
	}
	return appendGroups(nil, inJSON, convert(value)), nil
}

// appendGroups looks at every depth, so that a wrapper, a list of resources or a
// compose file needs no code of its own.
func appendGroups(groups []group, in notation, node *yaml.Node) []group {
	var config *yaml.Node
	switch node.Kind {
	case yaml.MappingNode:
		pairs := pairsOf(node, map[*yaml.Node]bool{})
		if class := member(node, "class"); class != nil { // a Strimzi resource's spec
			pairs = nil
			if config = member(node, "config"); config != nil {
				pairs = pairsOf(config, map[*yaml.Node]bool{})
			}
			pairs = append(pairs, pair{keyClass, scalar(class), class.Line})
		}
		groups = append(groups, group{in, pairs})
	case yaml.SequenceNode:
		groups = append(groups, group{inEnvironment, variablesOf(node)})
	}
	for _, child := range node.Content {
		if child != config {
			groups = appendGroups(groups, in, child)
		}
	}
	return groups
}

func member(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind == yaml.MappingNode {
		for kv := range slices.Chunk(mapping.Content, 2) {
			if kv[0].Value == key {
				return kv[1]
			}
		}
	}
	return nil
}

// pairsOf lists a mapping's members, after those that it merges in.
func pairsOf(node *yaml.Node, seen map[*yaml.Node]bool) []pair {
	if seen[node] {
		return nil
	}
	seen[node] = true
	var merged, own []pair
	switch node.Kind {
	case yaml.AliasNode:
		return pairsOf(node.Alias, seen)
	case yaml.SequenceNode:
		for _, mapping := range node.Content {
			merged = append(pairsOf(mapping, seen), merged...)
		}
	default:
		for kv := range slices.Chunk(node.Content, 2) {
			if kv[0].Value == "<<" {
				merged = pairsOf(kv[1], seen)
			} else {
				own = append(own, pair{kv[0].Value, scalar(kv[1]), kv[0].Line})
			}
		}
	}
	return append(merged, own...)
}

// unknownValue stands for a value that is not written out, such as an unquoted {{ template }}.
const unknownValue = "${}"

func scalar(node *yaml.Node) string {
	switch {
	case node != nil && node.Kind == yaml.AliasNode:
		return scalar(node.Alias)
	case node == nil || node.Kind != yaml.ScalarNode:
		return unknownValue
	case node.Tag == "!!null":
		return ""
	}
	return node.Value
}

// variablesOf reads a container's environment, as compose or Kubernetes lists it.
func variablesOf(list *yaml.Node) (pairs []pair) {
	for _, item := range list.Content {
		if name := member(item, "name"); name != nil {
			pairs = append(pairs, pair{name.Value, scalar(member(item, "value")), item.Line})
		} else if name, value, ok := strings.Cut(item.Value, "="); ok {
			pairs = append(pairs, pair{name, value, item.Line})
		} else {
			pairs = append(pairs, pair{name, unknownValue, item.Line})
		}
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return !strings.HasPrefix(p.key, "DEBEZIUM_SOURCE_") })
}
