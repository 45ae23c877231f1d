package models

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"syscall"
)

// ErrNotFound is returned by a query for one row that does not exist.
var ErrNotFound = errors.New("not found")

var errPanic = errors.New("a write panicked")

// DiskFull reports whether an error, of a database or a file, was for want of room.
func DiskFull(err error) bool {
	const sqliteFull, postgresFull = 13, "53100"
	return errors.Is(err, syscall.ENOSPC) || sqliteCode(err) == sqliteFull || sqlState(err) == postgresFull
}

// Permanent reports whether an error lies in the data of a write, so that repeating the write cannot help.
func Permanent(err error) bool {
	if err == nil {
		return false
	}
	const tooBig, constraint, mismatch = 18, 19, 20
	// PostgreSQL's classes: data exception, integrity constraint violation, program limit exceeded.
	inClass := func(class string) bool { return strings.HasPrefix(sqlState(err), class) }
	return slices.ContainsFunc([]string{"22", "23", "54"}, inClass) ||
		slices.Contains([]int{tooBig, constraint, mismatch}, sqliteCode(err)) ||
		errors.Is(err, errPanic) ||
		errors.As(err, new(*json.SyntaxError)) || errors.As(err, new(*json.UnmarshalTypeError)) ||
		errors.As(err, new(*json.MarshalerError)) || errors.As(err, new(*json.UnsupportedValueError))
}

// sqliteCode is the primary result code of an error of SQLite's, or 0.
func sqliteCode(err error) int {
	var coded interface{ Code() int }
	if errors.As(err, &coded) {
		return coded.Code() & 0xff
	}
	return 0
}

// sqlState is the code of an error of PostgreSQL's, or empty.
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}
