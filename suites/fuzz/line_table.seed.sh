#!/bin/bash
# A small program's line table in each layout.
set -euo pipefail

echo 'int main(int count, char **words) { while (*words) count += **words++; return count; }' \
    >../program.c
for options in -gdwarf-3 -gdwarf-4 -gdwarf-5 "-gdwarf64 -gno-as-loc-support"; do
    # shellcheck disable=SC2086 # some are two options
    gcc -g -O1 $options -o ../program ../program.c
    objcopy --dump-section ".debug_line=table${options%% *}" ../program
done
