name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  WERROR: 1

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: check ${{ matrix.arch }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        arch: [x86_64, i686, aarch64, arm, s390x, ppc64le, riscv64]
    env:
      ARCHITECTURE: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: ci/bootstrap ARCH="$ARCHITECTURE" LANGUAGES=all
      - name: Check
        run: >-
          build/plumbline check --arch "$ARCHITECTURE" --strict --format json
          > "$ARCHITECTURE.json"
      - name: Show the failures
        if: failure()
        run: build/plumbline merge "$ARCHITECTURE.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.arch }}
          path: ${{ matrix.arch }}.json

  report:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: ci/bootstrap all
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          merge-multiple: true
          path: build/results
      - name: Merge
        run: build/plumbline merge build/results/*.json --html build/results.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: build/results.html

  suites:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Lint and test
        run: ci/bootstrap test
