#!/usr/bin/env bats
# However the debug info is split and packed, symbolize and types answer as they do without that.

load ../helpers/plumbline
load ../helpers/jit
load ../helpers/recordings

# Two units that share a type, each with inlined code in several ranges and with location lists.
setup() {
    enter_test_folder
    cat >shared.h <<'END'
namespace list { struct node { node *next; long key; char tag; }; }
void use(long);
static inline long weigh(const list::node *n) { if (n->tag) use(n->key); return n->key * 3; }
END
    local name
    for name in one two; do
        cat >$name.cc <<END
#include "shared.h"
struct ${name}_state { int ${name}_count; list::node *head; } ${name}_global;
long $name(${name}_state *state) {
    long sum = 0;
    for (list::node *n = state->head; n; n = n->next) { sum += weigh(n); state->${name}_count++; }
    return sum + ${name}_global.${name}_count;
}
long ${name}_again(list::node *n) { use(1); return weigh(n) + weigh(n->next); }
END
    done
}

# build COMPILER OPTION...
build() {
    rm -f ./*.dwo ./*.dwp
    "$@" -g -O2 -fPIC -fvisibility=hidden -c one.cc two.cc
    "$1" -shared -nostdlib one.o two.o -o app
}

answers() {
    local start
    start=$(nm -n app | awk '$2 == "t" { print "0x" $1; exit }')
    printf '%x\n' $(seq $((start)) $((start + 700))) | plumbline symbolize -fiCe app "$@" 2>&1
    plumbline types -e app --json "$@" 2>&1
}

# assert_packings PACKER COMPILER OPTION...: as .dwo files, compressed, and then as a package.
assert_packings() {
    local expected types
    require "$1" "$2"
    build "${@:2}"
    expected=$(answers)
    [[ $expected == *weigh* && $expected == *'list::node'*'"key"'* && $expected == *two_count* ]]
    for types in -fno-debug-types-section -fdebug-types-section; do
        echo "${*:2} $types"
        build "${@:2}" -gsplit-dwarf $types
        assert_equal "$(answers)" "$expected"
        [[ $1 == true ]] || "$1" -o packed one.dwo two.dwo
        compress zstd one.dwo && compress zlib-gnu two.dwo
        assert_equal "$(answers)" "$expected"
        [[ $1 != true ]] || continue
        rm ./*.dwo && mv packed app.dwp
        assert_equal "$(answers)" "$expected"
        compress zlib app.dwp && compress zstd app
        assert_equal "$(answers)" "$expected"
    done
}

# compress FORMAT FILE
compress() {
    "${PREFIX-}objcopy" --compress-debug-sections="$1" "$2"
}

llvm_dwp() {
    compgen -c llvm-dwp | sort -V | tail -n 1 | grep . || echo llvm-dwp
}

@test "gcc, DWARF 4, and binutils' dwp" {
    assert_packings dwp g++ -gdwarf-4
}

# Neither packer takes the type units of gcc's DWARF 5.
@test "gcc, DWARF 5" {
    assert_packings true g++ -gdwarf-5
}

# This moves the lists as gcc 10 lays them out. The skeleton's base takes the place of its folder.
@test "range lists of DWARF 5 may stay in the binary, as with gcc 10" {
    local expected name
    build g++ -gdwarf-5
    expected=$(answers)
    for name in one two; do
        g++ -g -gdwarf-5 -gsplit-dwarf -O2 -fPIC -fvisibility=hidden -dA -S $name.cc
        sed -E -e 's/\.debug_rnglists\.dwo,"e"/.debug_rnglists,""/' \
            -e '/section\s+\.debug_info,/,/section/s/\S+\s+# DW_AT_comp_dir.*/.Lbase/' \
            -e '/section\s+\.debug_abbrev,/,/section/{/DW_AT_comp_dir/{N;s/.*/.byte 0x74, 0x17/}}' \
            -e '/section\s+\.debug_rnglists,/,${/# Offset Entry Count/s/$/\n.Lbase:/}' $name.s >moved.s
        g++ -g -gsplit-dwarf -c moved.s -o $name.o
    done
    g++ -shared -nostdlib one.o two.o -o app
    readelf -SW app | grep -q debug_rnglists
    assert_equal "$(answers | sed "s|$PWD/||g")" "${expected//$PWD\//}"
}

@test "clang, DWARF 4 and 5, and llvm-dwp" {
    assert_packings "$(llvm_dwp)" clang++ -gdwarf-4
    assert_packings "$(llvm_dwp)" clang++ -gdwarf-5 -ffunction-sections
}

@test "32-bit and big-endian targets" {
    PREFIX=$(triplet i686)- assert_packings "$(llvm_dwp)" "$(triplet i686)-g++" -gdwarf-4
    PREFIX=$(triplet s390x)- assert_packings true "$(triplet s390x)-g++" -gdwarf-5
}

@test "a .dwo file is found under the sysroot or beside a binary that has moved, unless it is stale" {
    local expected
    build g++ -gsplit-dwarf
    expected=$(answers)
    mkdir -p "root$PWD" moved
    mv one.dwo "root$PWD" && mv two.dwo app moved && cd moved
    assert_equal "$(answers --sysroot ../root)" "$expected"
    cp two.dwo one.dwo
    run answers
    assert_output --partial "inlined frames are unknown for want of one.dwo"
}

@test "a damaged package is named, and never crashes" {
    require "$(llvm_dwp)" clang++
    build clang++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section
    "$(llvm_dwp)" -o whole one.dwo two.dwo && rm ./*.dwo
    printf '\5\0\0\0\1\0\0\0\377\377\377\377\0\0\0\0' >index
    objcopy --update-section .debug_cu_index=index whole app.dwp
    run -0 answers
    assert_output --partial "app.dwp: not used, as it holds no split units or they are damaged"

    local round size
    size=$(stat -c %s whole) RANDOM=20241229
    for round in {1..40}; do
        cp whole app.dwp
        for _ in 1 2 3 4; do
            overwrite app.dwp $((64 + RANDOM % (size - 64))) "\\x$(printf %x $((RANDOM % 256)))"
        done
        plumbline types -e app --stat &>/dev/null || fail "round $round ended with status $?"
    done
}
