GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)

.PHONY: build run test lint

build:
	CGO_ENABLED=0 go build -o bin/aura-web-server ./cmd/aura-web-server

run: build
	bin/aura-web-server --provider demo --enable-a2a

test: e2e/node/node_modules
	go test -race -count=1 -timeout 30m ./...

lint: $(TOOLS)/bin/golangci-lint
	go vet ./...
	golangci-lint run

e2e/node/node_modules: e2e/node/package-lock.json
	cd e2e/node && npm ci --no-audit --no-fund
	touch $@

$(TOOLS)/bin/golangci-lint:
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
