package instance

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/files"
)

// Known is a server that this user can reach: one that they run on this
// machine, or one that they have signed in to. It is kept in a private file.
type Known struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// Dir is the data folder of one that runs here.
	Dir   string    `json:"data,omitempty"`
	Since time.Time `json:"since"`
	// Aside marks one that was started while commands talked to another.
	Aside bool `json:"aside,omitempty"`
	// Public is the address at which people reach one that runs here, and Certificate what it serves TLS with.
	Public      string `json:"public,omitempty"`
	Certificate []byte `json:"certificate,omitempty"`
}

// Transport trusts just the server's own certificate, which seldom names the address that it has here.
// It is nil for a server that has left none.
func (k Known) Transport() http.RoundTripper {
	if k.Certificate == nil {
		return nil
	}
	return &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, k.Certificate) {
			return errors.New("its certificate is not that of the server that you started here")
		}
		return nil
	}}}
}

func knownDir() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tideway", "servers"), err
}

func (k Known) path() (string, error) {
	dir, err := knownDir()
	if k.Dir != "" {
		k.URL = ""
	}
	return filepath.Join(dir, files.Digest([]byte(k.URL + k.Dir))[:16]+".json"), err
}

// Remember lets the user's commands find the server.
func (k Known) Remember() error {
	k.Since = time.Now()
	path, pathErr := k.path()
	content, err := json.Marshal(k)
	if err := errors.Join(pathErr, err); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), writeSynced(path, string(content)))
}

// Forget undoes Remember.
func (k Known) Forget() error {
	path, err := k.path()
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Announce lets this user's commands find the instance until it closes. If they
// already talk to another server, they go on doing so, and it returns that one's address.
func (in *Instance) Announce() (usual string, err error) {
	known := Known{URL: in.Client.URL, Token: in.Client.Token, Dir: in.dir, Public: in.public}
	for _, other := range Discover() {
		if other.Dir != known.Dir && !other.Aside && !other.expired() {
			if !sameAddress(other.URL, known.URL) { // else it is a session on this very server
				usual = other.URL
			}
			break
		}
	}
	known.Aside = usual != ""
	if in.tls != nil {
		known.Certificate = in.tls.Certificates[0].Certificate[0]
	}
	in.onStop(func() { _ = known.Forget() }) // one that stays is seen to be stale
	return usual, known.Remember()
}

// expired reports whether k is a session that has run out.
func (k Known) expired() bool {
	const sessionLife = 7 * 24 * time.Hour
	return k.Dir == "" && time.Since(k.Since) > sessionLife
}

func sameAddress(a, b string) bool {
	loopback := strings.NewReplacer("//localhost:", "//127.0.0.1:")
	return loopback.Replace(a) == loopback.Replace(b)
}

// Discover lists the user's servers, the latest first but those set aside last. It leaves out those
// that have stopped here, since someone else may now have their ports.
func Discover() (found []Known) {
	dir, err := knownDir()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // no folder, no servers
	for _, entry := range entries {
		var k Known
		if content, err := os.ReadFile(
			filepath.Join(dir, entry.Name()),
		); err == nil && json.Unmarshal(content, &k) == nil &&
			(k.Dir == "" || inUse(k.Dir)) {
			found = append(found, k)
		}
	}
	rank := func(k Known) int {
		switch {
		case k.expired():
			return 2
		case k.Aside:
			return 1
		}
		return 0
	}
	slices.SortFunc(found, func(a, b Known) int { return cmp.Or(rank(a)-rank(b), b.Since.Compare(a.Since)) })
	return found
}
