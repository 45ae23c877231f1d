export CGO_ENABLED = 0
WORKFLOWCHECK = go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

.PHONY: help build test lint cross generate bench

help: ## List the commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

build: ## Build ./tideway
	go build .

test: ## Run the tests; those that need an outside service skip without it
	go test ./...

lint: ## Run golangci-lint, which must be installed, and Temporal's workflowcheck
	golangci-lint run ./...
	go run $(WORKFLOWCHECK) ./workflows/...
	go mod tidy -diff

cross: ## Compile for Windows and macOS
	GOOS=windows GOARCH=amd64 go build ./internal/cli
	GOOS=darwin GOARCH=arm64 go build ./internal/cli

generate: ## Record the workflow histories that the replay test lacks
	go test ./e2e -count=1 -record

bench: ## Run the benchmarks behind docs/performance.md
	go test ./bench -run '^$$' -bench . -benchtime 3x -timeout 1h
