package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/frontend"
)

const contentSecurityPolicy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// isUI reports whether a request is for the web UI, which holds no data and
// has every address that neither a route nor the API claims.
func isUI(c *gin.Context) bool {
	reads := c.Request.Method == http.MethodGet || c.Request.Method == http.MethodHead
	return reads && c.FullPath() == "" && !strings.HasPrefix(c.Request.URL.Path, "/api/")
}

// ui serves the web UI's files.
type ui struct{ gzipped sync.Map }

func (u *ui) serve(c *gin.Context) {
	// An asset's name holds a hash of its content. The page finds the view for any other path.
	name, caching := "/index.html", "no-cache"
	if strings.HasPrefix(c.Request.URL.Path, "/assets/") {
		name, caching = c.Request.URL.Path, "public, max-age=31536000, immutable"
	}
	content, err := frontend.Files.ReadFile("dist" + name)
	if err != nil || !isUI(c) {
		refuse(c, http.StatusNotFound, "there is nothing at this address")
		return
	}
	if strings.Contains(c.GetHeader("Accept-Encoding"), "gzip") {
		if packed, err := u.compress(name, content); err == nil {
			content = packed
			c.Header("Content-Encoding", "gzip")
		}
	}
	c.Header("Vary", "Accept-Encoding")
	c.Header("Cache-Control", caching)
	c.Header("Content-Security-Policy", contentSecurityPolicy)
	c.Data(http.StatusOK, mime.TypeByExtension(path.Ext(name)), content)
}

// compress does its work once for each file.
func (u *ui) compress(name string, content []byte) ([]byte, error) {
	kept, _ := u.gzipped.Load(name)
	if packed, ok := kept.([]byte); ok {
		return packed, nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	if err = errors.Join(err, w.Close()); err == nil {
		u.gzipped.Store(name, packed.Bytes())
	}
	return packed.Bytes(), err
}
