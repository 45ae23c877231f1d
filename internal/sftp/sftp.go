// Package sftp reaches the files of an ssh:// connection, and only on a host whose key is known.
package sftp

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const connectTimeout = 30 * time.Second

// ErrHostKey is wrapped when the host is not the one that the connection expects.
var ErrHostKey = errors.New("the host's key is not trusted")

// Client is a session, which ends with the context that opened it.
type Client struct {
	*sftp.Client
	// Version is how the server announces itself.
	Version string
	close   func() error
}

// Close disconnects.
func (c *Client) Close() error { return c.close() }

// Dial connects to ssh://user[:password]@host[:port]. Its query may give key or
// key_file with passphrase, and host_key or known_hosts; else the user's ~/.ssh does.
func Dial(ctx context.Context, address *url.URL) (_ *Client, err error) {
	host := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22"))
	config := &ssh.ClientConfig{User: address.User.Username()}
	if config.User == "" {
		return nil, errors.New("its URL names no user, as in ssh://user@host")
	}
	if config.Auth, err = credentials(address); err != nil {
		return nil, err
	}
	if err := trust(config, host, address.Query()); err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(ctx, func() { _ = socket.Close() })
	disconnect := func() error { release(); return socket.Close() }
	silence := time.AfterFunc(connectTimeout, func() { _ = socket.Close() })
	defer silence.Stop()

	conn, channels, requests, err := ssh.NewClientConn(socket, host, config)
	var files *sftp.Client
	if err == nil {
		files, err = sftp.NewClient(ssh.NewClient(conn, channels, requests))
	}
	if err != nil {
		_ = disconnect() // a failed handshake has closed it
		return nil, err
	}
	return &Client{files, string(conn.ServerVersion()), disconnect}, nil
}

func inSSHFolder(name string) string {
	home, _ := os.UserHomeDir() // without one, the file is not found
	return filepath.Join(home, ".ssh", name)
}

func credentials(address *url.URL) (methods []ssh.AuthMethod, err error) {
	query := address.Query()
	password, _ := address.User.Password()
	key := []byte(query.Get("key"))
	if file := query.Get("key_file"); file != "" {
		if key, err = os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("key_file: %w", err)
		}
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if len(key) == 0 && password == "" {
			key, _ = os.ReadFile(inSSHFolder(name)) // each is optional
		}
	}
	if len(key) > 0 {
		signer, err := ssh.ParsePrivateKey(key)
		if passphrase := query.Get("passphrase"); passphrase != "" {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(passphrase))
		}
		if err != nil {
			return nil, fmt.Errorf("its private key: %w", err)
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if password != "" {
		methods = append(
			methods,
			ssh.Password(password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{password}, len(questions)), nil
			}),
		)
	}
	if methods == nil {
		return nil, errors.New("it has no password, key or key_file")
	}
	return methods, nil
}

func trust(config *ssh.ClientConfig, host string, query url.Values) error {
	known := func(string, net.Addr, ssh.PublicKey) error { return errors.New("no known_hosts file lists it") }
	// OpenSSH's order, so that the key is the one whose fingerprint people have seen.
	config.HostKeyAlgorithms = append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...)
	if fingerprints := query["host_key"]; len(fingerprints) > 0 {
		known = func(_ string, _ net.Addr, key ssh.PublicKey) error {
			// In a URL's query, a fingerprint's + reads as a space.
			if slices.Contains(fingerprints, strings.ReplaceAll(ssh.FingerprintSHA256(key), "+", " ")) ||
				slices.Contains(fingerprints, ssh.FingerprintSHA256(key)) {
				return nil
			}
			return errors.New("host_key is another")
		}
	} else if listed, err := knownhosts.New(cmp.Or(query.Get("known_hosts"), inSSHFolder("known_hosts"))); err == nil {
		known, config.HostKeyAlgorithms = listed, append(listedAlgorithms(listed, host), config.HostKeyAlgorithms...)
	} else if query.Has("known_hosts") || !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("known_hosts: %w", err)
	}
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if err := known(host, remote, key); err != nil {
			return fmt.Errorf(
				"%w (%w); if you know that its key is %s, give that as the URL's host_key",
				ErrHostKey,
				err,
				ssh.FingerprintSHA256(key),
			)
		}
		return nil
	}
	return nil
}

// listedAlgorithms are those of the host's keys in a known_hosts file, which tells them by refusing another.
func listedAlgorithms(listed ssh.HostKeyCallback, host string) (algorithms []string) {
	blank, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // it has the right size
	if refusal, ok := errors.AsType[*knownhosts.KeyError](listed(host, &net.TCPAddr{}, blank)); ok {
		for _, want := range refusal.Want {
			if want.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			} else {
				algorithms = append(algorithms, want.Key.Type())
			}
		}
	}
	return algorithms
}
