package activities

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A process keeps the secrets that it was given, whatever becomes of them on
// the server, and files keep them for later tasks. So a run's secrets are saved
// with its folder, one to a line, sealed under a key that the worker never stores.

func sealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// load hides the secrets that were saved in a file, the first time that it is called.
func (m *masker) load(path string, keys [][]byte) error {
	m.storing.Lock()
	defer m.storing.Unlock()
	if m.saved != nil {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the run's secrets: %w", err)
	}
	saved := map[string]bool{}
	for _, key := range keys {
		opener, err := sealer(key)
		if err != nil {
			return err
		}
		for line := range strings.FieldsSeq(string(data)) {
			sealed, _ := base64.StdEncoding.DecodeString(line) // one that was cut short does not open
			if secret, err := opener.Open(nil, nil, sealed, nil); err == nil {
				m.add(string(secret))
				saved[string(secret)] = true
			}
		}
	}
	m.saved = saved
	return nil
}

// save adds to the file the secrets that it lacks. It does nothing before load.
func (m *masker) save(path string, keys [][]byte) error {
	m.storing.Lock()
	defer m.storing.Unlock()
	if m.saved == nil || len(keys) == 0 {
		return nil
	}
	fresh := m.secretsBut(m.saved)
	if len(fresh) == 0 {
		return nil
	}
	seal, err := sealer(keys[0])
	if err != nil {
		return err
	}
	var lines []byte
	for _, secret := range fresh {
		lines = base64.StdEncoding.AppendEncode(append(lines, '\n'), seal.Seal(nil, nil, []byte(secret), nil))
	}
	if err := appendFile(path, lines); err != nil {
		return fmt.Errorf("save the run's secrets: %w", err)
	}
	for _, secret := range fresh {
		m.saved[secret] = true
	}
	return nil
}

func appendFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (a *Attempt) secretsFile() string {
	return filepath.Join(a.runner.workspaces.runDir(a.Ref.Run), "secrets")
}

func (a *Attempt) saveSecrets() error { return a.secrets.save(a.secretsFile(), a.Spec.SealKeys) }
