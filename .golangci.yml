version: "2"
run:
  timeout: 20m
  build-tags: [deploy, frameworks, models]
  allow-serial-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    depguard:
      # Imports point down the picture in docs/architecture.md and never back. Each layer lists all of ours
      # that it may import. A final $ allows a contract and not the packages that implement it.
      rules:
        command:
          files: ["**/cmd/aura-web-server/**", "!$test"]
          list-mode: lax
          deny: &ours [{pkg: github.com/aura-gateway/aura, desc: see the picture in docs/architecture.md}]
          allow:
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/tenancy
            - github.com/aura-gateway/aura/pkg/aura
        bindings:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/api
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/card
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/console
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/structured
            - github.com/aura-gateway/aura/internal/follow
            - github.com/aura-gateway/aura/internal/gateway
            - github.com/aura-gateway/aura/internal/kagent
            - github.com/aura-gateway/aura/internal/provider$
            - github.com/aura-gateway/aura/internal/server/chat
            - github.com/aura-gateway/aura/internal/server/mcp
            - github.com/aura-gateway/aura/internal/server/trigger
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tenancy
            - github.com/aura-gateway/aura/internal/turn
            - github.com/aura-gateway/aura/internal/wire
        gateway:
          files: ["**/internal/gateway/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/admission
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/follow
            - github.com/aura-gateway/aura/internal/push
            - github.com/aura-gateway/aura/internal/seal
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tenancy
            - github.com/aura-gateway/aura/internal/turn
            - github.com/aura-gateway/aura/internal/wire
        observers:
          files: ["**/internal/{kagent,push,telemetry}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/follow
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/provider$
            - github.com/aura-gateway/aura/internal/seal
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tools$
            - github.com/aura-gateway/aura/internal/turn
            - github.com/aura-gateway/aura/internal/wire
        turn:
          files: ["**/internal/turn/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/admission
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/follow
            - github.com/aura-gateway/aura/internal/panics
            - github.com/aura-gateway/aura/internal/seal
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/wire
        admission:
          files: ["**/internal/admission/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tenancy
            - github.com/aura-gateway/aura/internal/wire
        stores-and-readers:
          files: ["**/internal/{follow,store}/**", "!**/internal/store/{file,storetest}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/wire
        file-store:
          files: ["**/internal/store/file/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/store/memory
            - github.com/aura-gateway/aura/internal/task
        agents:
          files: ["**/internal/agent/*/**", "!**/internal/agent/team/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/structured
            - github.com/aura-gateway/aura/internal/hitl
            - github.com/aura-gateway/aura/internal/panics
            - github.com/aura-gateway/aura/internal/peer
            - github.com/aura-gateway/aura/internal/provider$
            - github.com/aura-gateway/aura/internal/provider/fallback
            - github.com/aura-gateway/aura/internal/provider/schema
            - github.com/aura-gateway/aura/internal/redact
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tools$
            - github.com/aura-gateway/aura/internal/tools/scratchpad
            - github.com/aura-gateway/aura/internal/transcript
            - github.com/aura-gateway/aura/internal/wire
        approval-webhook:
          files: ["**/internal/hitl/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tools$
        teams:
          files: ["**/internal/agent/team/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/agent/llm
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/provider$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tools$
        providers:
          files: ["**/internal/provider/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/provider
            - github.com/aura-gateway/aura/internal/redact
            - github.com/aura-gateway/aura/internal/sse
        tools:
          files: ["**/internal/tools/*/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/folder
            - github.com/aura-gateway/aura/internal/intake
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/peer
            - github.com/aura-gateway/aura/internal/redact
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/tools$
            - github.com/aura-gateway/aura/internal/tools/builtin
            - github.com/aura-gateway/aura/internal/wire
        peers:
          files: ["**/internal/peer/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/intake
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/redact
            - github.com/aura-gateway/aura/internal/sse
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/wire
        cards-and-identity:
          files: ["**/internal/{card,tenancy}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/agent$
            - github.com/aura-gateway/aura/internal/config
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/outbound
            - github.com/aura-gateway/aura/internal/task
        contracts-and-task-helpers:
          files: ["**/internal/{agent,tools}/*.go", "**/internal/{intake,seal,transcript}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/task
        task:
          files: ["**/internal/task/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/audit
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/share
            - github.com/aura-gateway/aura/internal/wire
        audit:
          files: ["**/internal/audit/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/redact
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/content
            - github.com/aura-gateway/aura/internal/structured
        store-suite:
          files: ["**/internal/store/storetest/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/aura-gateway/aura/internal/store$
            - github.com/aura-gateway/aura/internal/task
            - github.com/aura-gateway/aura/internal/testkit$
        test-kits:
          files: ["**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/aura-gateway/aura/pkg, desc: a kit starts the built program}
            - {pkg: github.com/aura-gateway/aura/internal/gateway, desc: a kit starts the built program}
            - {pkg: github.com/aura-gateway/aura/internal/server, desc: a kit starts the built program}
            - {pkg: github.com/aura-gateway/aura/internal/turn, desc: a kit starts the built program}
        # Any other package, a new one included, imports nothing of ours.
        leaves:
          files: ["**/internal/**", "!**/internal/{admission,agent,audit,card,config,follow,gateway,hitl,intake,kagent,peer,provider,push,seal,server,store,task,telemetry,tenancy,testkit,tools,transcript,turn}/**", "!$test"]
          list-mode: lax
          deny: *ours
        test-code-stays-in-tests:
          files: ["**/pkg/aura/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/store/storetest
            - pkg: github.com/aura-gateway/aura/internal/testkit
        gin-in-one-place:
          files: ["**/{cmd,internal,pkg}/**", "!**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/gin-gonic/gin
        redis-in-one-place:
          files: ["**/{cmd,internal,pkg}/**", "!**/internal/store/redis/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - pkg: github.com/redis/go-redis
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/aura-gateway/aura]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
