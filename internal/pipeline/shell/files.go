package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Use is what a script plainly does with a word, if that word is a path.
type Use int

// The uses of a word.
const (
	Mentions Use = iota
	Reads
	// Writes needs the folder that the file is in.
	Writes
	// Provides makes or removes the path with its folders, or tests whether it is there.
	Provides
)

// FileUse is a word of a script that may be a path or a glob.
type FileUse struct {
	Word string
	Use  Use
}

var (
	interpreters = regexp.MustCompile(`^(\.|source|(ba|da|k|z)?sh|python[0-9.]*|Rscript|perl|ruby|node|php)$`)
	readers      = []string{"cat", "head", "tail", "wc", "zcat", "cd", "pushd", "ls"}
	writers      = []string{"touch", "tee"}
	providers    = []string{"mkdir", "rm", "test", "[", "mkfifo", "venv", "virtualenv", "clone"}
	outputFlags  = []string{"-o", "-O", "--out", "--output"}
	inputFlags   = []string{"-f", "--file", "--env-file", "--config", "--input"}
)

// FileUses lists the words of a script. It is empty if the script does not parse.
func FileUses(script string) (uses []FileUse) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, arg := range node.Args {
				words[i] = constant(arg.Parts)
			}
			uses = append(uses, CommandUses(words)...)
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				uses = append(uses, FileUse{constant(node.Word.Parts), Reads})
			} else if node.Hdoc == nil && node.Op != syntax.WordHdoc {
				uses = append(uses, FileUse{constant(node.Word.Parts), Writes})
			}
		case *syntax.WordIter:
			for _, item := range node.Items {
				uses = append(uses, FileUse{constant(item.Parts), Reads})
			}
		case *syntax.UnaryTest:
			if word, ok := node.X.(*syntax.Word); ok {
				uses = append(uses, FileUse{constant(word.Parts), Provides})
			}
		}
		return true
	})
	return uses
}

// CommandUses is FileUses for the words of one command.
func CommandUses(words []string) (uses []FileUse) {
	if len(words) == 0 {
		return nil
	}
	program := path.Base(words[0])
	if strings.Contains(words[0], "/") {
		uses = append(uses, FileUse{words[0], Reads})
	}
	copies := program == "cp" || program == "mv"
	provides := slices.ContainsFunc(words[:min(len(words), 3)], func(word string) bool { return slices.Contains(providers, word) })
	for i := 1; i < len(words); i++ {
		flag, word := words[i-1], words[i]
		if name, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(name, "-") {
			flag, word = name, value
		}
		use := Mentions
		switch {
		case program == "echo", program == "printf":
			continue
		case provides:
			use = Provides
		case slices.Contains(outputFlags, flag), slices.Contains(writers, program), copies && i == len(words)-1:
			use = Writes
		case slices.Contains(inputFlags, flag), slices.Contains(readers, program), copies:
			use = Reads
		case interpreters.MatchString(program) && !slices.ContainsFunc(words[1:i], isOperand):
			use = Reads
		}
		uses = append(uses, FileUse{word, use})
	}
	return uses
}

func isOperand(word string) bool { return !strings.HasPrefix(word, "-") }

// constant returns a word without its quotes, and with Unknown for what only running it would tell.
func constant(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(constant(part.Parts))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

// Unknown stands, in a word, for a variable or a command's output.
const Unknown = "\uFFFD"
