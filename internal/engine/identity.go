package engine

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"go.temporal.io/server/common/rpc/encryption"
)

// identity is a self-signed certificate that both ends of every connection to
// the engine must hold. Tasks run on this machine too, and a token would guard
// only the frontend's port.
type identity struct {
	tls *tls.Config
}

func newIdentity() (*identity, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	// It dies with the process, so no setting of the clock need invalidate it.
	template := &x509.Certificate{
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = "Tideway engine"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(cert)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(parsed)
	return &identity{&tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		ServerName:   loopback,
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}}, nil
}

// config serves for clients and servers alike.
func (id *identity) config() *tls.Config { return id.tls.Clone() }

var _ encryption.TLSConfigProvider = (*identity)(nil)

func (id *identity) GetInternodeServerConfig() (*tls.Config, error) { return id.config(), nil }
func (id *identity) GetInternodeClientConfig() (*tls.Config, error) { return id.config(), nil }
func (id *identity) GetFrontendServerConfig() (*tls.Config, error)  { return id.config(), nil }
func (id *identity) GetFrontendClientConfig() (*tls.Config, error)  { return id.config(), nil }

func (*identity) GetRemoteClusterClientConfig(string) (*tls.Config, error) {
	return nil, errors.New("the embedded engine has no remote clusters")
}

func (*identity) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
