package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
)

// tlsOf reads an address's options, and gives nil for a connection without TLS. A certificate of either kind implies TLS.
func tlsOf(options url.Values) (*tls.Config, error) {
	pems := map[string][]byte{}
	for _, name := range []string{"ca", "cert", "key"} {
		if options.Has(name) {
			pems[name] = []byte(options.Get(name))
		} else if options.Has(name + "_file") {
			content, err := os.ReadFile(options.Get(name + "_file"))
			if err != nil {
				return nil, fmt.Errorf("%s_file: %w", name, err)
			}
			pems[name] = content
		}
	}
	switch mode := options.Get("tls"); {
	case mode != "" && mode != "true" && mode != "false":
		return nil, errors.New("tls can be true or false")
	case mode == "false" && len(pems) > 0:
		return nil, errors.New("a certificate needs TLS; leave out tls=false")
	case mode != "true" && len(pems) == 0:
		return nil, nil
	}
	config := &tls.Config{}
	if authority, given := pems["ca"]; given {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, errors.New("ca holds no certificate in PEM; export one from a Java trust store with keytool -exportcert -rfc")
		}
	}
	if pems["cert"] != nil || pems["key"] != nil {
		pair, err := tls.X509KeyPair(pems["cert"], pems["key"])
		if err != nil {
			return nil, fmt.Errorf("cert and key must be a pair in PEM, with no passphrase: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
