#!/bin/bash
# The truth of a program that forks and states something, in each way of recording.
set -euo pipefail

cat >../program.c <<'END'
#include "fixture.h"

#include <unistd.h>

int main(void)
{
    state("a note");
    return fork() < 0;
}
END
gcc -static -I "$PLUMBLINE_ROOT/fixtures/support" -o ../program ../program.c
"$PLUMBLINE" record --every 500 -o ../sampled -- ../program
"$PLUMBLINE" record --memory -o ../accessed -- ../program
for name in sampled accessed; do
    { head -n 20 "../$name.truth" && tail -n 20 "../$name.truth"; } >"$name"
done
