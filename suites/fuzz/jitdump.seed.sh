#!/bin/sh
# The dump of the JIT fixture.
set -eu
cc -I "$PLUMBLINE_ROOT/fixtures/support" -o jit "$PLUMBLINE_ROOT/fixtures/jit/main.c"
./jit
rm jit
