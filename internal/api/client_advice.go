package api

import (
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
)

// adviceOnTLS says what to do about a handshake that failed, if that is what err is.
func adviceOnTLS(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "; add its certificate's authority to those that this machine trusts, or on Linux name the authority's file in SSL_CERT_FILE"
	case errors.As(err, new(x509.HostnameError)):
		return "; reach it by a name that its certificate has"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "; start its address with http://"
	}
	return ""
}

// adviceOnAnswer says what to do about a refusal that is not the API's own, and so gives no reason.
func adviceOnAnswer(answer *http.Response) string {
	if to, err := answer.Location(); err == nil {
		address, _, _ := strings.Cut(to.String(), Prefix+"/")
		return "; it redirects to " + address + ", so give that as the server's address"
	}
	switch answer.StatusCode {
	case http.StatusBadRequest:
		if answer.TLS == nil {
			return "; if it serves TLS, start its address with https://"
		}
	case http.StatusRequestEntityTooLarge:
		return "; raise the limit of the proxy in front of the server, which in nginx is client_max_body_size"
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return "; check that the server behind that proxy is running, and that the proxy waits two minutes for it"
	}
	return ""
}
