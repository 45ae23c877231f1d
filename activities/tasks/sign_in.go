package tasks

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/kafka"
	"github.com/tideway-dev/tideway/internal/s3"
	"github.com/tideway-dev/tideway/internal/sftp"
)

// signIn connects to what an address names, and says what answered.
func signIn(ctx context.Context, address *url.URL) (string, error) {
	switch address.Scheme {
	case "ssh", "sftp":
		client, err := sftp.Dial(ctx, address)
		if err != nil {
			return "", err
		}
		return client.Version, client.Close()
	case "s3":
		bucket, err := s3.Connect(ctx, address)
		if err == nil {
			_, err = bucket.Entries(ctx, "", 1)
		}
		return "S3", err
	case "kafka":
		client, err := kafka.Dial(ctx, address)
		if err != nil {
			return "", err
		}
		client.Close()
		return "Kafka", nil
	case "sqlite", "sqlite3":
		if _, err := os.Stat(address.Path); errors.Is(err, os.ErrNotExist) {
			return fmt.Sprintf("SQLite; %s will be made on first use", address.Path), nil
		}
	}
	// With this option, whoever answers as MySQL may ask for any file of this machine's. Signing in does not need it.
	if options := address.Query(); options.Has("allowAllFiles") {
		options.Del("allowAllFiles")
		address.RawQuery = options.Encode()
	}
	conn, err := database.Open(ctx, address, database.Options{})
	if err != nil {
		return "", err
	}
	version, err := conn.Version(ctx)
	if err == nil && strings.HasPrefix(address.Scheme, "sqlite") { // which has not yet read the file
		_, err = conn.Query(ctx, "PRAGMA schema_version", 1)
	}
	return version, errors.Join(err, conn.Close())
}
