version: "2"
run:
  timeout: 20m
  build-tags: [deploy]
  allow-serial-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    depguard:
      # Imports point down the picture in docs/architecture.md and never back.
      rules:
        below-the-library:
          files: ["**/internal/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/pkg
        below-the-bindings:
          files: ["**/internal/**", "!**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/server
            - pkg: github.com/gin-gonic/gin
        below-the-gateway:
          files: ["**/internal/**", "!**/internal/server/**", "!**/internal/gateway/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/gateway
        below-the-turn:
          files: ["**/internal/**", "!**/internal/{server,gateway,push,kagent,telemetry}/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/turn
        agents-know-no-store:
          files: ["**/internal/agent/**", "**/internal/provider/**", "**/internal/tools/**", "**/internal/task/**", "**/internal/wire/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/store
        stores-know-no-agent:
          files: ["**/internal/store/**", "**/internal/task/**", "**/internal/wire/**", "!$test"]
          deny:
            - pkg: github.com/aura-gateway/aura/internal/agent
        redis-in-one-place:
          files: ["**/internal/**", "!**/internal/store/redis/**", "!**/internal/testkit/**", "!$test"]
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
