# Hooks for pre-commit.com, for repositories that keep fixtures of their own. See docs/ci.md.
- id: plumbline-check
  name: plumbline check
  description: Check fixtures on this machine's architecture. Name their folders in args.
  entry: ci/pre-commit check
  language: script
  pass_filenames: false
  always_run: true
- id: plumbline-lint
  name: plumbline lint
  description: Run clang-format, clang-tidy and shellcheck on the files that are staged.
  entry: ci/pre-commit lint
  language: script
  types: [text]
  require_serial: true
