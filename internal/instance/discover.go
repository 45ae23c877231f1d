package instance

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
)

// notice tells a user's clients where one of the user's servers is. It holds
// no token: that is read from the data folder, and only while a server holds the folder.
type notice struct {
	URL     string    `json:"url"`
	Dir     string    `json:"data"`
	Started time.Time `json:"started"`
}

func noticesDir() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tideway", "servers"), err
}

// Announce lets this user's clients find the instance until it closes.
func (in *Instance) Announce() error {
	dir, err := noticesDir()
	if err != nil {
		return err
	}
	content, err := json.Marshal(notice{in.Client.URL, in.dir, time.Now()})
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	path := filepath.Join(dir, files.Digest([]byte(in.dir))[:16]+".json")
	in.onStop(func() { _ = os.Remove(path) }) // one that stays is seen to be stale
	return writeSynced(path, string(content))
}

// Local is a server that this user is running on this machine.
type Local struct {
	Client *api.Client
	Dir    string
}

// Discover lists the user's running servers, the latest started first.
func Discover() (found []Local) {
	dir, err := noticesDir()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // no folder, no servers
	var notices []notice
	for _, entry := range entries {
		var n notice
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && json.Unmarshal(content, &n) == nil {
			notices = append(notices, n)
		}
	}
	slices.SortFunc(notices, func(a, b notice) int { return b.Started.Compare(a.Started) })
	for _, n := range notices {
		if token, err := os.ReadFile(filepath.Join(n.Dir, tokenFile)); err == nil && inUse(n.Dir) {
			found = append(found, Local{&api.Client{URL: n.URL, Token: strings.TrimSpace(string(token))}, n.Dir})
		}
	}
	return found
}
