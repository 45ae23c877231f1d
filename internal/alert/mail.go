package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	_ "embed" // for the mail's template
	"encoding/csv"
	"errors"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
)

// SMTP is the server that mail goes through.
type SMTP struct {
	// URL is smtp://[user:password@]host[:port], which uses STARTTLS where it is
	// offered and insists on it before sending a password, or smtps://... for TLS from the start.
	URL string
	// From is the sender's address. It defaults to the URL's user, if that is an address.
	From string
}

// shownRows is how much of a table the mail's body shows. The attachment has all of it.
const shownRows = 200

//go:embed mail.html
var pageSource string

var page = template.Must(template.New("mail").Parse(pageSource))

func (s SMTP) send(ctx context.Context, to []string, m Message) error {
	sender, from, err := s.client()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	letter, err := compose(from, to, m)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	err = sender.DialAndSendWithContext(ctx, letter)
	if failure, ok := errors.AsType[*mail.SendError](err); ok && failure.ErrorCode() >= 500 {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

func (s SMTP) client() (_ *mail.Client, from string, err error) {
	if s.URL == "" {
		return nil, "", errors.New("no mail server is set; start the server with --smtp smtp://host:port")
	}
	address, err := url.Parse(strings.TrimSpace(s.URL))
	if err != nil || address.Hostname() == "" || address.Scheme != "smtp" && address.Scheme != "smtps" {
		return nil, "", errors.New(
			"the mail server's address is not like smtp://user:password@host:587; percent-encode any special characters in it",
		)
	}
	host, user := address.Hostname(), address.User.Username()
	password, signsIn := address.User.Password()
	port, policy := 25, mail.TLSOpportunistic
	options := []mail.Option{mail.WithTimeout(sendTimeout), mail.WithTLSConfig(&tls.Config{ServerName: host})}
	if signsIn {
		port, policy = 587, mail.TLSMandatory
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(user), mail.WithPassword(password))
	}
	if address.Query().Get("tls") == "false" {
		policy = mail.NoTLS // for a relay whose certificate is its own
	}
	if address.Scheme == "smtps" {
		port, options = 465, append(options, mail.WithSSL())
	}
	if given, err := strconv.Atoi(address.Port()); err == nil {
		port = given
	}
	from = s.From
	switch {
	case from != "":
	case strings.Contains(user, "@"):
		from = user
	default:
		from = "Tideway <tideway@localhost>"
	}
	sender, err := mail.NewClient(host, append(options, mail.WithTLSPolicy(policy), mail.WithPort(port))...)
	return sender, from, err
}

func compose(from string, to []string, m Message) (*mail.Msg, error) {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(letter.From(from), letter.To(to...)); err != nil {
		return nil, err
	}
	letter.Subject(m.headline())
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.titled(256<<10))

	view := struct {
		Message
		Facts []fact
		Shown [][]string
	}{Message: m, Facts: m.facts()}
	if m.Table != nil {
		view.Shown = m.Table.Rows[:min(len(m.Table.Rows), shownRows)]
		sheet, err := m.Table.csv()
		if err == nil {
			err = letter.AttachReader("result.csv", sheet, mail.WithFileContentType("text/csv; charset=utf-8"))
		}
		if err != nil {
			return nil, err
		}
	}
	return letter, letter.AddAlternativeHTMLTemplate(page, view)
}

var signedNumber = regexp.MustCompile(`^[-+][0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// csv writes the table for a spreadsheet: with a byte-order mark, without which
// Excel misreads UTF-8, and with an apostrophe before what it would run as a formula.
func (t *Table) csv() (*bytes.Buffer, error) {
	sheet := bytes.NewBufferString("\uFEFF")
	writer := csv.NewWriter(sheet)
	for _, row := range append([][]string{t.Columns}, t.Rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell
			if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 && !signedNumber.MatchString(cell) {
				cells[i] = "'" + cell
			}
		}
		if err := writer.Write(cells); err != nil {
			return nil, err
		}
	}
	writer.Flush()
	return sheet, writer.Error()
}
