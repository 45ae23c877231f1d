package tasks

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	schemeAndHost = regexp.MustCompile(`^[^/?#]*//[^/?#]*`)
	// illegalInTarget finds what RFC 3986 allows in neither a path nor a query, and
	// each percent sign with any digits. Control characters are left for the parser to refuse.
	illegalInTarget = regexp.MustCompile(`%(?:[0-9A-Fa-f]{2})?|[^\x00-\x1f\x7fA-Za-z0-9._~!$&'()*+,;=:@/?%-]`)
)

// encodeAddress percent-encodes what a browser's address bar would show as it is.
// It drops the fragment, which is never sent.
func encodeAddress(address string) string {
	start := schemeAndHost.FindString(address)
	target, _, _ := strings.Cut(address[len(start):], "#")
	return start + encodeTarget(target)
}

// encodeTarget makes a path or a query valid, and keeps what is already encoded.
func encodeTarget(target string) string {
	return illegalInTarget.ReplaceAllStringFunc(target, func(found string) string {
		if found[0] == '%' && len(found) == 3 {
			return found
		}
		var encoded strings.Builder
		for _, b := range []byte(found) {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
		return encoded.String()
	})
}
