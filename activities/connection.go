package activities

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/kafka"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sftp"
)

// TestConnection signs in to what a connection names, and says what answered.
// A relative SQLite path starts at root. No secret is in the answer or the error.
func TestConnection(ctx context.Context, name string, in pipeline.Inputs, source pipeline.Source, root string) (string, error) {
	secrets := &masker{}
	address, err := pipeline.NewScope(in, source, secrets.add).Connection(pipeline.ConnectionName(name))
	var answer string
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		answer, err = greet(ctx, inFolder(address, root))
	}
	if err != nil {
		return "", errors.New(secrets.text(err.Error()))
	}
	return answer, nil
}

func greet(ctx context.Context, address *url.URL) (string, error) {
	switch address.Scheme {
	case "ssh", "sftp":
		client, err := sftp.Dial(ctx, address)
		if err != nil {
			return "", err
		}
		return client.Version, client.Close()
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

// inFolder gives a SQLite database's URL the absolute path of its file, in Path.
func inFolder(address *url.URL, folder string) *url.URL {
	if !strings.HasPrefix(address.Scheme, "sqlite") {
		return address
	}
	file := filepath.FromSlash(pipeline.DatabaseOf(address))
	if !filepath.IsAbs(file) {
		file = filepath.Join(folder, file)
	}
	return &url.URL{Scheme: address.Scheme, Path: filepath.ToSlash(file), RawQuery: address.RawQuery}
}
