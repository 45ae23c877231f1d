package dolphin

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// plainBash runs a script as DolphinScheduler does: it goes on past a command that fails.
const plainBash = "#!/usr/bin/env bash\n"

var (
	// oneCommand has nothing in it for bash's -e and pipefail to change.
	oneCommand    = regexp.MustCompile(`^[^\n;|&(` + "`" + `]*$`)
	ownReference  = regexp.MustCompile(`\$\{(?:system|run|task)\.[^{}]*\}|\$\[[^\]]*\]`)
	pastedBuiltin = regexp.MustCompile(`(\$\{(?:system|run|task)\.[\w.]+)\|raw\}`)
	shLine        = regexp.MustCompile(`^#! *\S*/(?:env +)?sh *\n`)
)

func (k *taskWriter) writeShell() { k.runScript(k.params.script("rawScript")) }

func (k *taskWriter) runScript(code string) {
	code = strings.TrimSpace(code)
	if code == "" {
		k.Failf(k.out, "its script is empty")
		return
	}
	script := k.scope.template(shLine.ReplaceAllString(code, ""), asSource).String()
	if !strings.HasPrefix(script, "#!") && !oneCommand.MatchString(ownReference.ReplaceAllString(script, "")) {
		script = plainBash + script
	}
	// Dates and names come out the same whether they are pasted or not.
	k.out.Do("shell", block(script))
	k.out.Prefer("shell", block(pastedBuiltin.ReplaceAllString(script, "$1}")))
}

// block ends a text of several lines with a line break, as a file would.
func block(text string) draft.Text {
	text = strings.TrimRight(text, " \t\n")
	if strings.Contains(text, "\n") {
		text += "\n"
	}
	return draft.Text(text)
}

func (k *taskWriter) writePython() {
	k.out.Do("python", block(k.scope.template(k.params.script("rawScript"), asSource).String()))
}
