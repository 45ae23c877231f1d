package phrase

import "strings"

// LastLine is the last line of text that is not blank, which is where a program says why it failed.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
