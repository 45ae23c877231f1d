package projects

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// typedSecret is a part of a setting's text that is a secret.
type typedSecret struct {
	start, end int
	value      string // without the text's own escapes
}

var (
	// referenceOrEscape matches ${...}, and the $${ that stands for a plain ${.
	referenceOrEscape = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	optionStart       = regexp.MustCompile(`[?&;]([\w.%+ -]+)=`)
	hostAndPort       = regexp.MustCompile(`^(\[[^\]]*\]|[^:]*)(:[\d\x00]*)?(,[^,]*)*$`)
	secretOption      = regexp.MustCompile(
		`(?i)(password|passwd|pwd|passphrase|secret|token|credentials?|signature|^pass|^sig|^key|(api|access|account|private|secret)[_.-]?key)$`,
	)
)

// blankReferences fills each reference with NULs, so that its characters are not taken for a URL's own.
func blankReferences(text string) string {
	return referenceOrEscape.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return match
		}
		return strings.Repeat("\x00", len(match))
	})
}

// secretsInURL finds the password and the secret options of a URL as it was typed, which url.Parse may not read.
// With tokenUsers, a user name that is a token counts too.
func secretsInURL(address string, tokenUsers bool) (found []typedSecret) {
	text := blankReferences(address)
	add := func(start, end int, unescape func(string) (string, error)) {
		typed := text[start:end]
		if typed == "" || strings.Contains(typed, "\x00") {
			return
		}
		typed = unescapeReferences(typed)
		value, err := unescape(typed)
		if err != nil {
			value = typed
		}
		found = append(found, typedSecret{start, end, value})
	}
	start, end := userInfoOf(text)
	user, password, hasPassword := strings.Cut(text[start:end], ":")
	if tokenUsers && strings.HasPrefix(strings.ToLower(text), "http") && isToken(user, password) {
		add(start, start+len(user), url.PathUnescape)
	}
	if hasPassword {
		add(end-len(password), end, url.PathUnescape)
	}
	options := optionStart.FindAllStringSubmatchIndex(text[end:], -1)
	for i, option := range options {
		name, _ := url.QueryUnescape(text[end+option[2] : end+option[3]]) // one that cannot be read names no secret
		from, to := end+option[1], len(text)
		// A ? or a ; may be part of a value, unless the URL parts its options by semicolons.
		separator := cmp.Or(strings.Trim(text[end+options[0][0]:][:1], "?"), "&")
		endsValue := func(o []int) bool { return text[end+o[0]] == '&' || text[end+o[0]] == separator[0] }
		if next := slices.IndexFunc(options[i+1:], endsValue); next >= 0 {
			to = end + options[i+1+next][0]
		}
		to = from + len(strings.TrimRight(text[from:to], separator))
		inside := len(found) > 0 && from <= found[len(found)-1].end
		if secretOption.MatchString(name) && !inside && text[from:to] != "true" && text[from:to] != "false" {
			add(from, to, url.QueryUnescape)
		}
	}
	return found
}

func unescapeReferences(text string) string {
	return strings.NewReplacer("$${", "${", "$$[", "$[").Replace(text)
}

// userInfoOf finds what stands between :// and the @ before the host. A password
// may hold / ? # and @ as they were typed, and an option's value may hold @.
func userInfoOf(text string) (start, end int) {
	scheme, rest, ok := strings.Cut(text, "://")
	if !ok || strings.Contains(scheme, "/") {
		return 0, 0
	}
	start = len(scheme) + len("://")
	authority := rest
	if i := strings.IndexAny(rest, "/?#;"); i >= 0 {
		authority = rest[:i]
	}
	at := strings.LastIndexByte(authority, '@')
	beforeOptions := rest
	for _, option := range optionStart.FindAllStringIndex(rest, -1) {
		if rest[option[0]] != '&' && option[0] > at && hostAndPort.MatchString(authority[at+1:]) {
			beforeOptions = rest[:option[0]]
			break
		}
	}
	later := strings.LastIndexByte(beforeOptions, '@')
	hasPassword := strings.Contains(authority, ":") && !strings.HasPrefix(authority, "[")
	// After user:password@host, a later @ is the path's own unless a host with a port or a path follows it.
	if later > at && hasPassword && (at < 0 || strings.ContainsAny(beforeOptions[later:], ":/")) {
		at = later
	}
	if at < 0 {
		return start, start
	}
	return start, start + at
}

// isToken tells a Git host's token from a user's name: it has no real password, or is longer than names are.
func isToken(user, password string) bool {
	const shortestToken = 20
	return password == "" || password == "x-oauth-basic" || len(user) >= shortestToken && !strings.ContainsAny(user, "@%")
}

// secretsInWebhook takes an alert's whole address for a secret, since whoever has it can post there.
func secretsInWebhook(address string) []typedSecret {
	if strings.Contains(address, "secret:") && blankReferences(address) != address { // its author has set the secret part aside
		return secretsInURL(address, false)
	}
	// What follows a reference is expanded at each delivery, so it must stay.
	typed, _, hasReference := strings.Cut(blankReferences(address), "\x00")
	found := secretsInURL(address, false)
	found = slices.DeleteFunc(found, func(s typedSecret) bool { return !hasReference || s.start < len(typed) })
	if strings.TrimSpace(typed) == "" {
		return found
	}
	return append([]typedSecret{{0, len(typed), unescapeReferences(typed)}}, found...)
}

// secretsInKey takes a signing secret as a whole, unless it has a reference.
func secretsInKey(key string) []typedSecret {
	if key == "" || blankReferences(key) != key {
		return nil
	}
	return []typedSecret{{0, len(key), unescapeReferences(key)}}
}
