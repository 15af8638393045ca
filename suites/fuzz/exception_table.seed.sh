#!/bin/bash
# Each architecture's table for a function that catches, after the byte that chooses it.
set -euo pipefail

# shellcheck source=arch/names.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../arch/names.sh"

cat >../program.cc <<'END'
struct Guard { ~Guard(); };
void work(int);
void catcher() { try { Guard guard; work(1); work(2); } catch (int number) { work(number); } }
END

number=0
for arch in $(arch_list); do
    triplet=$(arch_name "$arch" triplet)
    if command -v "$triplet-g++" >/dev/null && "$triplet-g++" -O1 -c ../program.cc -o ../program.o; then
        rm -f ../section
        "$triplet-objcopy" --dump-section .gcc_except_table=../section ../program.o 2>/dev/null || true
        { printf '%b' "\\x0$number" && cat ../section 2>/dev/null; } >"$arch" || true
    fi
    number=$((number + 1))
done
