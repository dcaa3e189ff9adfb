export CGO_ENABLED ?= 0

GOTESTSUM := gotest.tools/gotestsum@v1.13.0
TESTFLAGS ?=
BENCHFLAGS ?=
FUZZTIME ?= 1m

.PHONY: build test lint bench fuzz

build:
	go build -trimpath -o bin/hoist ./cmd/hoist

# gotestsum ends by naming each test that was skipped, and why.
test:
	HOIST_TEST_POSTGRES_BIN="$$(.ci/find-postgres)" go run $(GOTESTSUM) --format pkgname -- -count=1 -timeout=20m $(TESTFLAGS) ./...

lint:
	go vet ./...
	golangci-lint run ./...

bench: build
	HOIST_TEST_POSTGRES_BIN="$$(.ci/find-postgres)" go run ./cmd/bench $(BENCHFLAGS)

fuzz:
	go test ./shared/csv -run '^$$' -fuzz FuzzChunks -fuzztime $(FUZZTIME)
	go test ./shared/cell -run '^$$' -fuzz FuzzShortcuts -fuzztime $(FUZZTIME)
	go test ./shared/cell -run '^$$' -fuzz FuzzInference -fuzztime $(FUZZTIME)
