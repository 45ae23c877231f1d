package projects

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// SealText seals some text with the server's first key.
func (s *Service) SealText(text string) string { return s.keys.seal([]byte(text)) }

// CanUnseal reports whether any of the server's keys opens a sealed value.
func (s *Service) CanUnseal(sealed string) bool {
	_, err := s.keys.open(sealed)
	return err == nil
}

// keyring seals with its first key and opens with any, so that the key can be changed.
type keyring []cipher.AEAD

var errWrongKey = api.Conflict(
	"a secret was sealed with a key that this server lacks; give every server the same --key, or after a restore put the old key file in the data folder",
)

func newKeyring(keys []string) (ring keyring, err error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no key to seal secrets with")
	}
	for _, key := range keys {
		sum := sha256.Sum256([]byte(key))
		block, err := aes.NewCipher(sum[:])
		if err != nil {
			return nil, err
		}
		sealer, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		ring = append(ring, sealer)
	}
	return ring, nil
}

func (k keyring) seal(plain []byte) string {
	return base64.StdEncoding.EncodeToString(k[0].Seal(nil, nil, plain, nil))
}

func (k keyring) open(sealed string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(sealed)
	if err != nil {
		return nil, errWrongKey
	}
	for _, key := range k {
		if plain, err := key.Open(nil, nil, data, nil); err == nil {
			return plain, nil
		}
	}
	return nil, errWrongKey
}

// Seal encrypts a task's secret outputs for the database. It gives "" if there are none.
func (s *Service) Seal(secrets pipeline.Values) (string, error) {
	if len(secrets) == 0 {
		return "", nil
	}
	plain, err := json.Marshal(secrets)
	if err != nil {
		return "", fmt.Errorf("encode secret outputs: %w", err)
	}
	return s.keys.seal(plain), nil
}

// Unseal decrypts what [Service.Seal] gave.
func (s *Service) Unseal(sealed string) (pipeline.Values, error) {
	if sealed == "" {
		return nil, nil
	}
	plain, err := s.keys.open(sealed)
	if err != nil {
		return nil, err
	}
	var secrets pipeline.Values
	if err := json.Unmarshal(plain, &secrets); err != nil {
		return nil, fmt.Errorf("read secret outputs: %w", err)
	}
	return secrets, nil
}

// Reseal seals every secret with the first key, all or nothing. The other keys can then be dropped.
func (s *Service) Reseal(ctx context.Context) (result api.Resealed, err error) {
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		result.Values, err = tx.Rows.Reseal(func(sealed string) (string, error) {
			plain, err := s.keys.open(sealed)
			return s.keys.seal(plain), err
		})
		return err
	})
	return result, err
}
