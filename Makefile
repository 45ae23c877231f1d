export CGO_ENABLED = 0
WORKFLOWCHECK = go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
OUT ?= dist
BENCH = go test ./bench -run '^$$' -v -timeout 4h
PYTHON = $(shell git ls-files '*.py')

# Compiling the engine a second time, for the race detector, would take longer than all the tests.
# go list gives each test program, as PACKAGE.test, with all that it imports.
WITHOUT_ENGINE = $(shell go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... | \
	awk '!/ go\.temporal\.io\/server\// && sub(/\.test$$/, "", $$1) { print $$1 }')

.PHONY: help build test test-race test-all lint generate release bench bench-long bench-cluster bench-parts bench-copy bench-scale soak

help: ## List the commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

build: ## Build ./tideway
	go build .

test: ## Run the tests; those that need an outside service skip without it
	go test ./...

# These take one step at a time, and many minutes under the detector.
SEQUENTIAL = $(addprefix %/internal/,simulation repairs importer pipeline sqlparse sqlparse/ranges transfer/format)
# These spend minutes in another tool. test-all runs dbt's too.
RACE_SKIP = ^TestReal|DBT

test-race: ## Run the race detector, which needs a C compiler, on the packages whose tests do not import the engine
	CGO_ENABLED=1 go test -race -skip '$(RACE_SKIP)' $(filter-out $(SEQUENTIAL),$(WITHOUT_ENGINE))

test-all: ## Run .ci/run with what it leaves out: Spark and the other real tools, Podman, the image, the fault scripts and the archives for three platforms
	.ci/run --all

lint: ## Run golangci-lint, ruff and mypy, which must be installed, and Temporal's workflowcheck
	golangci-lint run ./...
	go run $(WORKFLOWCHECK) ./workflows/...
	go mod tidy -diff
	ruff check --no-cache $(PYTHON)
	mypy --strict --ignore-missing-imports --cache-dir /dev/null $(filter-out %_test.py,$(PYTHON))

generate: ## Record the workflow histories and the data folder that the compatibility tests lack
	go test ./e2e -count=1 -record

release: ## Build stripped archives and their checksums in dist/
	@set -e; mkdir -p "$(OUT)"; archives=; \
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		name=tideway_$(VERSION)_$${GOOS}_$$GOARCH; echo $$name; \
		rm -rf "$(OUT)/$$name" "$(OUT)/$$name.zip"; mkdir "$(OUT)/$$name"; \
		go build -trimpath -ldflags '-s -X github.com/tideway-dev/tideway/internal/cli.released=$(VERSION)' -o "$(OUT)/$$name/" .; \
		git archive HEAD LICENSE README.md CHANGELOG.md docs examples ':!*.go' | tar -x -C "$(OUT)/$$name"; \
		case $$GOOS in \
			windows) archive=$$name.zip; (cd "$(OUT)" && zip -qr $$archive $$name);; \
			*) archive=$$name.tar.gz; tar -czf "$(OUT)/$$archive" -C "$(OUT)" $$name;; \
		esac; \
		rm -r "$(OUT)/$$name"; archives="$$archives $$archive"; \
	done; \
	cd "$(OUT)" && shasum -a 256 $$archives > checksums.txt

bench: ## Compare with make, bare Temporal and, if it is at hand, Airflow
	$(BENCH) -bench Shapes -benchtime 9x

bench-long: ## Measure thousands of tasks that sleep or wait
	$(BENCH) -bench Long -benchtime 1x

bench-cluster: ## Measure two servers and two workers on a PostgreSQL that is 1 ms away
	$(BENCH) -bench Cluster -benchtime 3x

bench-parts: ## Measure start-up, steering, lineage, imports and the rest
	$(BENCH) -bench . -skip 'Shapes|Scale|Soak|Copy|Long|Cluster' -benchtime 3x

bench-copy: ## Compare copy with psql and, if it is at hand, dlt
	$(BENCH) -bench Copy -skip Tenfold -benchtime 5x
	$(BENCH) -bench CopyTenfold -benchtime 1x

bench-scale: ## Measure large pipelines, fan-outs, outputs, schedules and histories
	$(BENCH) -bench Scale -benchtime 1x

soak: ## Keep a server busy for 30 minutes, and kill it at random
	$(BENCH) -bench Soak -benchtime 1x
