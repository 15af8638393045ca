#!/bin/bash
# Each architecture's tables for a small program, after the byte that chooses it and the kind.
set -euo pipefail

# shellcheck source=arch/names.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../arch/names.sh"

cat >../program.c <<'END'
#include <stdio.h>

int main(int count, char **words)
{
    _Alignas(64) char aligned[count];
    return count > 1 ? snprintf(aligned, count, "%s", words[1]) + puts(aligned) : 0;
}
END

# seed TRIPLET SELECTOR SECTION GCC-OPTION...
seed() {
    "$1-gcc" -O2 "${@:4}" -o ../program ../program.c
    "$1-objcopy" --dump-section "$3=../section" ../program 2>/dev/null || return 0
    { printf '%b' "\\x$2" && cat ../section 2>/dev/null; } >"$1$3" || true
    rm -f ../section
}

number=0
for arch in $(arch_list); do
    triplet=$(arch_name "$arch" triplet)
    if command -v "$triplet-gcc" >/dev/null; then
        seed "$triplet" "0$number" .eh_frame -fasynchronous-unwind-tables
        seed "$triplet" "1$number" .debug_frame -g -fno-asynchronous-unwind-tables -fno-unwind-tables
    fi
    number=$((number + 1))
done
printf '\x20\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22' >expression
printf '\x33\0\0\0\0\xb0\xa9\x01\x80\x08\0\0\0\x04\0\0\0\x84\xb2\x01\x81\xb0\x08\x84\x01\0\0\0\0\0\0\0\0' >exidx
