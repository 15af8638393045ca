#!/bin/sh
# A small instrumented library.
set -eu
clang -O2 -shared -nostdlib -fPIC -fxray-instrument -fxray-instruction-threshold=1 -s \
    -Wl,-z,noseparate-code -I "$PLUMBLINE_ROOT/fixtures/support" -o library \
    "$PLUMBLINE_ROOT/fixtures/xray_map/shared.c"
