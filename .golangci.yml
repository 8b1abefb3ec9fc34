version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _gen/ # avo's packages are made to be imported with a dot
        text: dot-imports
formatters:
  enable: [gofmt]
