// Package simulation tests the state machine of runs where an interleaving can be chosen.
//
// The real interpreter and the real server run on SQLite, with no engine process and with time
// skipped. Every message between them, the workers and the users is a step, and a seed picks
// the next one. After each step the test checks what Tideway promises of runs.
//
// A failure prints its seed and its steps. To repeat one, or to try more:
//
//	go test ./internal/simulation -seed 17
//	go test ./internal/simulation -seeds 2000
package simulation
