package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// configToken matches the pieces of HOCON, and so of JSON: strings, comments, variables, words and marks.
var configToken = regexp.MustCompile(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"|(?:#|//)[^\n]*|\$\{[^}"\n]*\}|[^\s"{}\[\],:=#$]+|\S`)

// configVariable is ${name}, ${name:default} or $name.
var configVariable = regexp.MustCompile(`\$\{([\w.-]+)(?::[^}]*)?\}|\$(\w+)`)

// fillVariables puts values in a data mover's own file, so that each stays one value.
// It leaves the variables that it has no value for, which may be the tool's own.
func fillVariables(config string, values map[string]string) (filled string, err error) {
	filled = configToken.ReplaceAllStringFunc(config, func(token string) string {
		return configVariable.ReplaceAllStringFunc(token, func(variable string) string {
			match := configVariable.FindStringSubmatch(variable)
			name := cmp.Or(match[1], match[2])
			value, ok := values[name]
			data, _ := pipeline.TextValue(value).MarshalJSON() // text always encodes
			switch {
			case !ok, token[0] == '#', token[0] == '/':
				return variable
			case strings.HasPrefix(token, `"""`):
				if strings.Contains(value, `"`) {
					err = fmt.Errorf("%s holds a double quote, which cannot be escaped between triple quotes", name)
				}
				return value
			case token[0] == '"':
				return string(data[1 : len(data)-1])
			case !pipeline.NumberValue(value).IsText() || value == "true" || value == "false":
				return value
			}
			return string(data)
		})
	})
	return filled, err
}

// sqlJobToken matches the pieces of a job in SQL in which a variable is treated apart: comments, strings and bare variables.
var sqlJobToken = regexp.MustCompile(`(?s)/\*.*?\*/|--[^\n]*|'(?:[^']|'')*'|\$\{[^}\n]*\}`)

// fillSQLVariables is fillVariables for SeaTunnel's SQL format, whose own settings are HOCON in a comment.
func fillSQLVariables(script string, values map[string]string) (filled string, err error) {
	filled = sqlJobToken.ReplaceAllStringFunc(script, func(token string) string {
		if inner, ok := strings.CutPrefix(token, "/*"); ok {
			settings, settingsErr := fillVariables(strings.TrimSuffix(inner, "*/"), values)
			if strings.Contains(settings, "*/") {
				settingsErr = errors.New("a value holds */, which would end the comment with the job's settings")
			}
			err = cmp.Or(err, settingsErr)
			return "/*" + settings + "*/"
		}
		return configVariable.ReplaceAllStringFunc(token, func(variable string) string {
			match := configVariable.FindStringSubmatch(variable)
			value, ok := values[cmp.Or(match[1], match[2])]
			switch {
			case !ok, token[0] == '-':
				return variable
			case strings.ContainsAny(value, "'\r\n"): // SeaTunnel reads the file by lines, and copies its strings as they are written
				err = fmt.Errorf("%s holds a quote or a line break, which a job in SQL cannot take", variable)
			case token[0] != '\'' && !anyNumber.MatchString(value):
				return "'" + value + "'"
			}
			return value
		})
	})
	return filled, err
}

// configBlock is the simple settings of one plugin.
type configBlock struct {
	section  string // source, transform or sink
	settings map[string]string
}

// configBlocks reads the plugins of a SeaTunnel job, as far as lineage needs.
func configBlocks(config string) (blocks []configBlock) {
	depth, section, key, last := 0, "", "", ""
	for i, token := range configToken.FindAllString(config, -1) {
		switch {
		case token[0] == '#', strings.HasPrefix(token, "//"), i == 0 && token == "{":
		case token == "{", token == "[":
			switch depth {
			case 0:
				section = last
			case 1:
				blocks = append(blocks, configBlock{section, map[string]string{"plugin_name": last}})
			}
			depth, key = depth+1, ""
		case token == "}", token == "]":
			depth--
		case token == "=", token == ":":
			key = last
		case token != ",":
			last = strings.Trim(token, `"`)
			if !strings.HasPrefix(token, `"""`) {
				text, _ := strconv.Unquote(token) // a word is not quoted
				last = cmp.Or(text, last)
			}
			if depth == 2 && key != "" {
				blocks[len(blocks)-1].settings[key] = last
			}
			key = ""
		}
	}
	return blocks
}
