version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # A default does not excuse a missing case, so a new stage, verb or fact fails every switch that lacks it.
    exhaustive:
      default-signifies-exhaustive: false
      # Token kinds and error numbers, of which a switch handles a few.
      ignore-types: ['(libyaml|jsontext|prm|debezium|marker)\.', 'sim\.(Answer|Op)']
    # Imports run downwards: cli, playground, service, tool, journal, base, then the pure core.
    depguard:
      rules:
        pure:
          files: ["**/internal/core/gate/**", "**/internal/core/rules/**", "**/internal/base/config/**", "!$test"]
          deny:
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/base
            - pkg: github.com/nats-io
            - pkg: database/sql
            - pkg: net/http
        base:
          files: ["**/internal/base/**", "**/internal/core/gate/**", "**/internal/core/rules/**", "!$test"]
          deny:
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/core/journal
        below-tools:
          files: ["**/internal/base/**", "**/internal/core/**", "!$test"]
          deny:
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/tool
        below-services:
          files: ["**/internal/base/**", "**/internal/core/**", "**/internal/tool/**", "!$test"]
          deny:
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/service
        below-playground:
          files: ["**/internal/base/**", "**/internal/core/**", "**/internal/tool/**", "**/internal/service/**", "!$test"]
          deny:
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/playground
            - pkg: github.com/ebrgate/ebrgate/bridge/internal/testkit
            - pkg: github.com/ebrgate/ebrgate/gg/sim
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
