package control

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

func newSealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("the key for secret outputs: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal encrypts secret outputs for the database.
func (s *Service) seal(secrets pipeline.Values) (string, error) {
	if len(secrets) == 0 {
		return "", nil
	}
	plain, err := json.Marshal(secrets)
	return base64.StdEncoding.EncodeToString(s.sealer.Seal(nil, nil, plain, nil)), err
}

func (s *Service) unseal(sealed string) (secrets pipeline.Values, err error) {
	if sealed == "" {
		return nil, nil
	}
	data, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		data, err = s.sealer.Open(nil, nil, data, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("open secret outputs, which another key may have sealed: %w", err)
	}
	err = json.Unmarshal(data, &secrets)
	return secrets, err
}
