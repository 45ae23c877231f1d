package activities

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/kafka"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sftp"
)

// TestConnection signs in to what a connection names, and says what answered,
// without any secret. SQLite files are looked for only if root, their project's folder, is given.
func TestConnection(ctx context.Context, name string, params pipeline.Values, source pipeline.Source, root string) api.ConnectionTest {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	result, secrets := api.ConnectionTest{Name: name}, &masker{}
	in := pipeline.Inputs{Params: params, Time: time.Now(), Date: calendar.DateOf(time.Now())}
	address, err := pipeline.NewScope(in, source, secrets.add).Connection(pipeline.ConnectionName(name))
	switch {
	case err != nil:
	case root == "" && strings.HasPrefix(address.Scheme, "sqlite"):
		result.Answer = "SQLite, which was not opened: its file is on the worker"
	default:
		if address, err = inFolder(address, database.Folder{Dir: root}); err == nil {
			result.Answer, err = greet(ctx, address)
		}
	}
	if err != nil {
		result.Answer, result.Error = "", secrets.text(err.Error())
	}
	return result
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

// inFolder gives a SQLite database's URL the absolute path of its file, in Path.
func inFolder(address *url.URL, folder database.Folder) (*url.URL, error) {
	if !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, nil
	}
	file, err := folder.Locate(pipeline.DatabaseOf(address))
	return &url.URL{Scheme: address.Scheme, Path: filepath.ToSlash(file), RawQuery: address.RawQuery}, err
}
