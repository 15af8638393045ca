#!/bin/bash
# A small program's package, in the GNU format and in DWARF 5's.
set -euo pipefail

size_of() {
    local size
    size=$(stat -c %s "$1")
    printf '%b' "\\x$(printf %x $((size % 256)))\\x$(printf %x $((size / 256)))"
}

packer=$(compgen -c llvm-dwp | sort -V | tail -n 1)
echo 'int main(int count, char **words) { while (*words) count += **words++; return count; }' \
    >../program.c
for version in 4 5; do
    clang -g -O1 -gdwarf-$version -gsplit-dwarf -c ../program.c -o ../program.o
    "$packer" ../program.dwo -o ../program.dwp
    objcopy --dump-section .debug_cu_index=../index --dump-section .debug_abbrev.dwo=../abbreviations \
        --dump-section .debug_info.dwo=../units ../program.dwp
    { size_of ../index && size_of ../abbreviations && cat ../{index,abbreviations,units}; } >package$version
done
