#!/bin/bash
# faults.sh [CASE...]: shows each fault that docs/scorecard.md lists by the faulty tool alone,
# with no part of plumbline. A tool that has been mended is reported as such, and is no error.
# shellcheck disable=SC2317 # the cases are called by name
set -uo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 2
export DEBUGINFOD_URLS=

cat >program.c <<'END'
#include <stdio.h>
#include <time.h>
volatile int sink;
static __attribute__((noinline)) void cloned(int always_seven)
{
    for (int i = 0; i < 100000; i++)
        sink += always_seven;
}
static inline void inlined(void) { sink = 3; puts(""); sink = 4; }
__attribute__((noipa)) void leaf(void) { inlined(); }
static __attribute__((noipa)) void middle(void) { leaf(); sink = 1; }
int main(int argc, char **argv)
{
    middle();
    while (argc > 1 && clock() < CLOCKS_PER_SEC / 5)
        cloned(7);
}
END

address_of() {
    nm "$1" | awk -v name="$2" '$3 == name { print "0x" $1 }'
}

# record PERF: samples the program natively, with no cache of binaries.
record() {
    gcc -g -O2 program.c -o native &&
        "$1" --buildid-dir cache record -q -N -e cpu-clock:u -F 500 --call-graph dwarf -- ./native spin >/dev/null
}

# stop_in_stub TRIPLET QEMU: gdb's backtrace when puts is bound lazily, at the second instruction of
# the PLT's first entry.
stop_in_stub() {
    local plt
    "$1-gcc" -g -O2 -no-pie program.c -o foreign || return
    plt=$("$1-objdump" -h foreign | awk '$2 == ".plt" { print $4 }')
    "$2" -L "/usr/$1" -g socket ./foreign &>/dev/null &
    timeout 20 sh -c 'until [ -S socket ]; do sleep 0.1; done'
    timeout 60 gdb-multiarch -nx -batch -iex "set sysroot /usr/$1" foreign -ex 'target remote socket' \
        -ex 'break leaf' -ex continue -ex "break *0x$plt + 4" -ex continue -ex 'echo ---\n' \
        -ex 'bt 8' -ex kill 2>&1 </dev/null |
        sed -n '/^---/,$p' | grep '^#'
    kill $! 2>/dev/null
    wait
    rm -f socket
}

# Each case prints its evidence, and succeeds if that shows the fault.

perf_calls_a_clone_inlined() {
    record perf && perf --buildid-dir cache script -F ip,sym --inline | grep -m 1 'cloned (inlined)'
}

gdb_loses_callers_in_an_aarch64_stub() {
    stop_in_stub aarch64-linux-gnu qemu-aarch64 | tee stack
    grep -q leaf stack && ! grep -q middle stack
}

# An IFUNC's resolver runs while the loader binds a call, so it can take a backtrace from there.
backtrace_is_wrong_in_aarch64_lazy_binding() {
    cat >library.c <<'END'
#include <execinfo.h>
static void chosen(void) {}
static void *resolve(void) { void *frames[5]; backtrace_symbols_fd(frames, backtrace(frames, 5), 1); return chosen; }
int puts(const char *) __attribute__((ifunc("resolve")));
END
    aarch64-linux-gnu-gcc -w -O2 -shared -fPIC library.c -o liblazy.so &&
        aarch64-linux-gnu-gcc -O2 -Dstatic= -Dinline='__attribute__((always_inline)) inline' -rdynamic \
            program.c ./liblazy.so -o lazy || return
    qemu-aarch64 -L /usr/aarch64-linux-gnu ./lazy 2>&1 | tee stack
    (($(grep -c leaf stack) == 2))
}

addr2line_names_a_gap() {
    gcc -O2 -fno-toplevel-reorder program.c -o gap && strip -N middle gap -o stripped &&
        addr2line -f -e stripped "$(address_of gap middle)" | grep -x leaf
}

elfutils_misnames_a_thumb_entry() {
    arm-linux-gnueabihf-gcc -O2 -mthumb -fno-toplevel-reorder program.c -o thumb || return
    eu-addr2line -f -e thumb "$(printf %#x $(($(address_of thumb middle) & ~1)))" | head -1 | grep -vx middle
}

eu_addr2line_has_no_lines_from_clang() {
    clang -w -g -O2 program.c -o clanged || return
    eu-addr2line -e clanged "$(address_of clanged leaf)" >line
    grep '^??' line
}

cases=("$@")
(($#)) || mapfile -t cases < <(declare -F | awk '$3 !~ /^(address_of|record|stop_in_stub)$/ { print $3 }')
for name in "${cases[@]}"; do
    "$name" >evidence 2>&1 && echo "confirmed: $name" || echo "NOT confirmed: $name"
    sed 's/^/    /' evidence
done
