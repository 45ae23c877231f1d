package database

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	modernc "modernc.org/sqlite"

	"github.com/tideway-dev/tideway/internal/sqlitepath"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// attachments keeps the files that ATTACH and VACUUM INTO name to the rules of
// a connection's own file. SQLite would start their paths in our working folder.
type attachments struct {
	conn    *sql.Conn
	folder  sqlitepath.Folder
	located map[string]bool // the names that SQLite may open
}

// guardAttachments makes SQLite refuse any file that locateAll has not seen.
func guardAttachments(conn *sql.Conn, folder sqlitepath.Folder) (*attachments, error) {
	a := &attachments{conn: conn, folder: folder, located: map[string]bool{"": true, ":memory:": true}}
	return a, conn.Raw(func(driver any) error {
		return driver.(modernc.AuthorizerRegisterer).RegisterAuthorizer(a.authorize)
	})
}

func (a *attachments) authorize(action modernc.AuthorizerActionCode, subject, value, _, _ string) modernc.AuthorizerReturnCode {
	// That setting is the whole process's, the server's own database included.
	movesTemporaryFiles := action == modernc.AuthPragma && strings.EqualFold(subject, "temp_store_directory") && value != ""
	if movesTemporaryFiles || action == modernc.AuthAttach && !a.located[subject] {
		return modernc.AuthorizerDeny
	}
	return modernc.AuthorizerOK
}

// locateAll replaces each file's name in some statements, which may be an expression, by its absolute path.
func (a *attachments) locateAll(ctx context.Context, text string) (string, error) {
	var located strings.Builder
	done := 0
	for _, found := range fileExpressions(text) {
		var name sql.NullString
		if err := a.conn.QueryRowContext(ctx, "SELECT "+found.expression(text)).Scan(&name); err != nil {
			return "", err
		}
		path, err := a.locate(name.String)
		if err != nil {
			return "", err
		}
		a.located[path] = true
		located.WriteString(text[done:found.first.Start] + " " + sqlparse.Literal(path, sqlparse.SQLite) + " ")
		done = found.last.End
	}
	return located.String() + text[done:], nil
}

func (a *attachments) locate(name string) (string, error) {
	if name == "" || name == ":memory:" {
		return name, nil
	}
	if !strings.HasPrefix(name, "file:") {
		return a.folder.Locate(name)
	}
	address, err := url.Parse(name)
	if err != nil {
		return "", errors.New("the name of the file to attach is not a valid file: URI")
	}
	path, err := url.PathUnescape(address.Opaque)
	if err != nil {
		return "", err
	}
	path += address.Path
	if path == "" || path == ":memory:" {
		return path, nil // without its options, which could share it with other projects
	}
	if path, err = a.folder.Locate(path); err != nil {
		return "", err
	}
	return fileURI(path, address.Query()), nil
}

func fileURI(path string, options url.Values) string {
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return file.String()
}

// tokenRange is an expression's first and last token.
type tokenRange struct{ first, last lex.Token }

// expression gives its text. A lone name stands for itself, as SQLite has it here.
func (r tokenRange) expression(text string) string {
	written := text[r.first.Start:r.last.End]
	if r.first == r.last && (r.first.Kind == lex.Word || r.first.Kind == lex.QuotedName) && !strings.EqualFold(written, "NULL") {
		return sqlparse.Literal(lex.Unquote(written), sqlparse.SQLite)
	}
	return written
}

// fileExpressions finds each file in ATTACH [DATABASE] file AS name and in VACUUM [name] INTO file.
func fileExpressions(text string) (found []tokenRange) {
	lexer := lex.New(text, sqlparse.SQLite, lex.Exact)
	token := lexer.NextCode()
	at := func(word string) bool { return strings.EqualFold(text[token.Start:token.End], word) }
	ended := func() bool { return token.Kind == lex.EOF || at(";") }
	skipTo := func(word string) (passed tokenRange, some bool) {
		passed.first = token
		for depth := 0; !ended() && (depth > 0 || !at(word)); token = lexer.NextCode() {
			if at("(") {
				depth++
			} else if at(")") {
				depth--
			}
			passed.last, some = token, true
		}
		return passed, some
	}
	for ; token.Kind != lex.EOF; token = lexer.NextCode() {
		var file tokenRange
		var named bool
		switch {
		case at("ATTACH"):
			token = lexer.NextCode()
			if at("DATABASE") {
				token = lexer.NextCode()
			}
			file, named = skipTo("AS")
		case at("VACUUM"):
			skipTo("INTO")
			if at("INTO") {
				token = lexer.NextCode()
				file, named = skipTo(";")
			}
		}
		if named {
			found = append(found, file)
		}
		skipTo(";")
	}
	return found
}
