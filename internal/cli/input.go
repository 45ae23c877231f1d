package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// readSecret asks at a terminal without echo, or takes all of a pipe but its last line end.
// A secret is never an argument, which other users could see.
func (a *app) readSecret(prompt string) (secret string, err error) {
	var typed []byte
	if file, ok := a.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		a.err.printf("%s: ", prompt)
		typed, err = term.ReadPassword(int(file.Fd()))
		a.err.printf("\n")
	} else {
		typed, err = io.ReadAll(io.LimitReader(a.in, 1<<20))
	}
	secret = strings.TrimSuffix(strings.TrimSuffix(string(typed), "\n"), "\r")
	if err == nil && secret == "" {
		err = api.Invalid("the %s is empty; type it at the prompt, or pipe it in", strings.ToLower(prompt))
	}
	return secret, err
}

func (a *app) confirm(ctx context.Context, question string) bool {
	a.err.printf("%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.in).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

// readText reads a file in UTF-8, or in whatever its byte-order mark says.
func readText(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	return []byte(textfile.Decode(data)), err
}
