package cli

import (
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

// workerFlags registers what `run` and `serve` share.
func workerFlags(flags *pflag.FlagSet, o *instance.Options) {
	flags.IntVar(&o.Slots, "slots", 32, "how many tasks the built-in worker runs at once")
	processFlags(flags, &o.Grace, &o.MaxLog)
	flags.StringVar(&o.Settings.Mail.URL, "smtp", "", "the mail server, as smtp://user:password@host:587")
	flags.StringVar(&o.Settings.Mail.From, "smtp-from", "", "the sender of mail")
}

// processFlags registers what every worker has.
func processFlags(flags *pflag.FlagSet, grace *time.Duration, maxLog *int64) {
	durationVar(flags, grace, "grace", 10*time.Second, "how long a process has between TERM and KILL, and its background work after its end")
	*maxLog = tasklog.DefaultLimit
	flags.Var((*logSize)(maxLog), "max-log", "the most that is kept of an attempt's log, which loses its middle")
}

// logSize is a flag such as 500MB or 1GiB.
type logSize int64

func (s *logSize) Type() string   { return "size" }
func (s *logSize) String() string { return humanize.IBytes(uint64(*s)) }

func (s *logSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < tasklog.SmallestLimit || size > math.MaxInt64 {
		return errors.New("give a size of at least 64KiB, such as 500MB or 2GiB")
	}
	*s = logSize(size)
	return nil
}

type logFlags struct{ format, level string }

func (l *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&l.format, "log-format", "text", "text or json")
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
}

func (l logFlags) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(l.level)); err != nil || l.format != "text" && l.format != "json" {
		return nil, api.Invalid("--log-format is text or json, and --log-level is debug, info, warn or error")
	} else if l.format == "json" {
		return slog.New(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(to, &slog.HandlerOptions{Level: level})), nil
}

// clusterFlags registers what takes a server beyond one folder and one user.
func clusterFlags(flags *pflag.FlagSet, o *instance.Options) {
	flags.StringVar(&o.Database, "db", "", "a postgres:// address, instead of SQLite")
	flags.StringVar(&o.Storage, "storage", "", "a folder, or s3://bucket/prefix?endpoint=URL, for logs and files (default the data folder)")
	flags.StringSliceVar(
		&o.Settings.Keys,
		"key",
		nil,
		"the `keys` that open secrets, of which the first seals them (default the data folder's)",
	)
	flags.BoolVar(
		&o.TakeOver,
		"take-over",
		false,
		"start although the key, the storage or the namespace is not the database's, and make it so",
	)
	flags.StringVar(&o.Cluster.Address, "temporal", "", "the host:port of a Temporal cluster, instead of the embedded engine")
	flags.StringVar(&o.Cluster.Namespace, "temporal-namespace", "tideway", "its namespace")
	flags.StringVar(&o.Cluster.APIKey, "temporal-api-key", "", "its API key")
	flags.BoolVar(&o.Cluster.TLS, "temporal-tls", false, "reach it by TLS")
	flags.StringVar(&o.Cluster.CA, "temporal-tls-ca", "", "the `file` of the authority that signed its certificate")
	flags.StringVar(&o.Cluster.Cert, "temporal-tls-cert", "", "the `file` of the certificate to show it")
	flags.StringVar(&o.Cluster.Key, "temporal-tls-key", "", "the `file` of that certificate's key")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "the `file` of a certificate to serve HTTPS with")
	flags.StringVar(&o.TLSKey, "tls-key", "", "the `file` of its key")
	flags.StringSliceVar(&o.Proxies, "trusted-proxy", nil, "the `addresses` or networks of the proxies whose X-Forwarded-For is believed")
	flags.StringVar(&o.OIDC.Issuer, "oidc-issuer", "", "the address of a provider of single sign-on")
	flags.StringVar(&o.OIDC.ClientID, "oidc-client-id", "", "this server's id there")
	flags.StringVar(&o.OIDC.ClientSecret, "oidc-client-secret", "", "and its secret")
	flags.BoolVar(&o.OIDC.TrustEmail, "oidc-trust-email", false, "take a mail address as verified where the provider sends no email_verified")
}

// dataDir is the data folder that a flag names, or the user's usual one.
func dataDir(flag string) (string, error) {
	if flag != "" {
		return flag, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", api.Invalid("give --data, since there is no home folder to keep it in")
	}
	return filepath.Join(home, ".tideway"), nil
}
