// Package e2e tests the whole product, through its commands and its REST API.
package e2e
