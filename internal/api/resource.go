package api

import "time"

// MaxUploadBytes is the size of the largest file that can be uploaded.
const MaxUploadBytes = 2 << 30

// Upload is a file that a project's tasks can name among their resources.
type Upload struct {
	Path    string    `json:"path"`
	Size    int64     `json:"size"`
	Digest  string    `json:"digest" doc:"Its SHA-256."`
	Actor   string    `json:"actor"`
	Updated time.Time `json:"updated"`
}

// ConnectionTest is what came of trying a connection: an answer or an error.
type ConnectionTest struct {
	Name   string `json:"name"`
	Answer string `json:"answer,omitempty"`
	Error  string `json:"error,omitempty"`
}
