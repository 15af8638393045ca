#!/bin/sh
# The log of the XRay fixture.
set -eu
clang -O2 -fxray-instrument -fxray-instruction-threshold=1 -pthread -o program \
    -I "$PLUMBLINE_ROOT/fixtures/support" "$PLUMBLINE_ROOT/fixtures/xray_log/main.c"
XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" \
    XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 ./program
rm program
