GOLANGCI_LINT_VERSION := v2.15.0
LLAMA_CPP_VERSION := 9222
OLLAMA_VERSION := 0.24.0
FRAMEWORKS_NODE_VERSION := 24
FASTA2A_VERSION := 0.6.0
TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH):/usr/sbin

GO_TEST := go test -count=1 -timeout 40m

.PHONY: build run test test-valkey test-models test-frameworks test-firefox test-deploy chaos lint bench dist

build:
	CGO_ENABLED=0 go build -o bin/aura-web-server ./cmd/aura-web-server

run: build
	bin/aura-web-server --enable-a2a --config configs/quickstart

test: e2e/node/node_modules
	@scripts/need.sh gcc curl jq redis-server chromium
	$(GO_TEST) -race ./...

# The Redis tests again, on Valkey. It needs micromamba.
test-valkey: $(TOOLS)/valkey
	AURA_TEST_REDIS_SERVER=$(TOOLS)/valkey/bin/valkey-server $(GO_TEST) -race ./internal/store/redis ./e2e/replicas

# The gateway on real llama.cpp and Ollama. It needs micromamba.
test-models: $(TOOLS)/llama.cpp $(TOOLS)/ollama
	@scripts/need.sh gcc
	$(GO_TEST) -tags models ./e2e/models

# Agent frameworks as clients and as peers, and a real OAuth server. It needs micromamba.
test-frameworks: e2e/frameworks/node_modules
	@scripts/need.sh gcc
	$(GO_TEST) -race -tags frameworks ./e2e/frameworks

# The console's tests again, in Firefox. It needs apt.
test-firefox:
	@scripts/need.sh gcc firefox-esr
	$(GO_TEST) -race -tags firefox -parallel 1 ./e2e/console

# The chart, the proxy set-up and the release builds. It needs micromamba and apt.
test-deploy: $(TOOLS)/conda/bin/promtool
	@scripts/need.sh gcc git nginx perl redis-server
	PATH=$(TOOLS)/conda/bin:$$PATH $(GO_TEST) -p 1 -tags deploy ./e2e/deploy ./e2e/install

chaos:
	@scripts/need.sh gcc redis-server
	$(GO_TEST) -v ./e2e/chaos -args -turns 5000

lint: $(TOOLS)/bin/golangci-lint e2e/node/node_modules e2e/frameworks/node_modules
	go vet -tags deploy,frameworks,models ./...
	go vet -tags firefox ./e2e/console
	go vet -C bench/eino ./...
	$(TOOLS)/bin/golangci-lint run
	e2e/node/node_modules/.bin/tsc -p internal/console
	e2e/node/node_modules/.bin/tsc -p e2e/node
	PATH=$(TOOLS)/frameworks/bin:$$PATH e2e/frameworks/node_modules/.bin/tsc -p e2e/frameworks

bench:
	@scripts/need.sh redis-server taskset
	go run ./bench $(BENCH)

dist:
	scripts/dist.sh

e2e/node/node_modules: e2e/node/package-lock.json
	@scripts/need.sh node npm
	cd e2e/node && npm ci --no-audit --no-fund
	touch $@

e2e/frameworks/node_modules: e2e/frameworks/package-lock.json | $(TOOLS)/frameworks
	cd e2e/frameworks && PATH=$(TOOLS)/frameworks/bin:$$PATH npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(TOOLS)/frameworks:
	micromamba create -y -q -p $@ -c conda-forge --override-channels nodejs=$(FRAMEWORKS_NODE_VERSION) fasta2a=$(FASTA2A_VERSION) uvicorn

$(TOOLS)/bin/golangci-lint:
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(TOOLS)/valkey:
	micromamba create -y -q -p $@ -c conda-forge --override-channels valkey-server

# Each has its own environment, since Ollama crashes beside llama.cpp's libraries.
$(TOOLS)/llama.cpp:
	micromamba create -y -q -p $@ -c conda-forge --override-channels 'llama.cpp=$(LLAMA_CPP_VERSION)=cpu*'

$(TOOLS)/ollama:
	micromamba create -y -q -p $@ -c conda-forge --override-channels 'ollama=$(OLLAMA_VERSION)=cpu*'

$(TOOLS)/conda/bin/promtool: deploy/test-tools.sh
	deploy/test-tools.sh $(TOOLS)/conda
