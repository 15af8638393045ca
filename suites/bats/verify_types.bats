#!/usr/bin/env bats
# The judge of types on any program. A mock is a jq program over our engine's answer: each lie must
# fail, and each harmless difference must pass.
# shellcheck disable=SC2016 # jq expands these

load ../helpers/plumbline

setup_file() {
    export PLUMBLINE_WORK=$BATS_FILE_TMPDIR/work
    cd "$BATS_FILE_TMPDIR" || return
    compile x86_64 -O2 -Wl,-z,now -pthread "$PLUMBLINE_ROOT/fixtures/unannounced/main.c" -o paths
    answer paths
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# answer PROGRAM: records it, and keeps our engine's answer.
answer() {
    plumbline record --objects --start main -o "$1.data" -- "./$1"
    plumbline script --json --types --max-stack 1 -i "$1.data" >"$1.answer"
}

# judged PROGRAM ACCESS-FILTER SUMMARY-FILTER: changes each access of the answer, and judges that.
judged() {
    jq -c "(.access, .accesses[]) |= ($2)" "$1.answer" | "${PLUMBLINE%/*}/judge_types" "$1.data" | jq -c "$3"
}

# lie STORAGES FILTER: the lie is found in objects of each of those storages, and in no others.
lie() {
    assert_about "$2" \
        "$(judged paths "$2" '[.faults[] | select(.score == "wrong").storage] | unique | join(" ")')" "\"$1\""
}

honest() {
    assert_about "$1" "$(judged paths "$1" .types)" "$(judged paths . .types)"
}

# mock FILTER [VERIFY-OPTION...]
mock() {
    run env MOCK_FILTER="$1" "${PLUMBLINE}_with_mock" verify --types --profiler mock --start main \
        "${@:2}" -- ./paths
}

@test "lies about types, offsets and members" {
    lie '' .
    lie 'global heap stack thread-local' 'if .type then .type = "struct no_such_type" else . end'
    lie 'global thread-local' 'if .type == "struct totals" then .type = "struct path" else . end'
    lie 'heap stack' 'if .member == "y" then .offset += 1 else . end'
    lie 'heap stack' 'if .member == "y" then .member = "x" else . end'
    lie 'heap stack' 'if .member == "y" then .member = "x" | .offset = 0 else . end'
    lie 'stack' 'if .member == "weight" then {type: "long", offset: 0} else . end'
    lie 'heap' 'if .member == "letters" then {type: "int", offset: 0} else . end'
    lie 'heap' 'if .type == "struct label" then .type = "struct path" | .member = null else . end'
}

@test "spellings of types and members" {
    honest 'del(.kind, .size, .via, .load, .store)'
    honest 'del(.member)'
    honest 'if .type then .type |= "const " + ltrimstr("struct ") else . end'
    honest 'if .member == "letters" then .member = "letters[0]" else . end'
}

@test "a true member's type is inner, and no type is unknown" {
    assert_equal "$(judged paths 'if .member == "weight" then {type: "double", offset: 0} else . end' \
        '.types.inner - '"$(judged paths . .types.inner)"' > 0')" true
    assert_equal "$(judged paths '{type: null}' '.types | [.exact + .inner + .wrong, .unknown > 20]')" '[0,true]'
}

@test "a list of every member is not exact" {
    local all='[{offset: 0, member: "x"}, {offset: 8, member: "y"}, {offset: 16, member: "weight"}]'
    assert_equal "$(judged paths 'if .type == "struct point" then .alternatives = '"$all"' else . end' \
        '.types | [.wrong, .exact < '"$(judged paths . .types.exact)]")" '[0,true]'
}

@test "verify --types fails a lie, and shows it in text, JSON and HTML" {
    local lie='(.access, .accesses[]? | select(.member == "y")) |= (.member = "<x>")'
    mock .
    assert_success
    mock "if .access then $lie else . end" --html page.html
    assert_failure 1
    assert_line --regexp '^1 wrong types in place \('
    assert_line --regexp 'main.c:[0-9]+: stores struct point \+0x8 \(y\), .*; reported as struct point \+0x8 \(<x>\)$'
    assert_line --regexp "^ +plumbline types -e '.*/paths' --explain 0x[0-9a-f]+$"
    grep -q '<h3>wrong types in <code>place</code>' page.html
    grep -q '(&lt;x&gt;)' page.html

    mock "if .access then $lie else . end" --json
    run bash -c "$(grep '^{' <<<"$output" | jq -r '.faults[] | select(.function == "place").explain' |
        sed "s|^plumbline|$PLUMBLINE|")"
    assert_output --partial 'struct point +0x8 (y)'
}

@test "verify --types fails a profiler that knows no type, and hears a command" {
    mock 'if .access then .access = {type: null} | del(.accesses) else . end'
    assert_failure 1
    assert_output --partial 'gives no instruction its type'
    run plumbline verify --types --start main --min-right 99 \
        --profiler-cmd "$PLUMBLINE script --json --types -i {}" -- ./paths
    assert_success
    run plumbline verify --types --start main --profiler-cmd "$PLUMBLINE script --json -i {}" -- ./paths
    assert_failure 2
    assert_output --partial 'the profiler gives no types'
}

@test "verify --types gives no verdict without debug info" {
    strip -g paths -o stripped
    run plumbline verify --types --start main -- ./stripped
    assert_failure 2
    assert_output --partial 'no instruction touches an object whose type is sure'
}

@test "pools and reused memory give no false truth" {
    local flags
    for flags in -O0 -O2; do
        compile x86_64 "$flags" "$PLUMBLINE_ROOT/suites/programs/pools.c" -o pools
        answer pools
        assert_about "$flags" "$(judged pools . '[.faults[] | select(.score == "wrong").problem]')" '[]'
    done
}

@test "a block whose pointers disagree has no type" {
    cat >twice.c <<'END'
#include <stdlib.h>
struct apple { long seeds, weight; };
struct pear { double days, height; };
__attribute__((noipa)) void apple(struct apple *apple) { apple->weight = 1; }
__attribute__((noipa)) void pear(struct pear *pear) { pear->height = 1; }
int main(void) { void *block = malloc(16); apple(block); pear(block); apple(malloc(16)); return 0; }
END
    compile x86_64 -O2 twice.c -o twice
    answer twice
    assert_equal "$(judged twice '{type: null}' '[.faults[].function]')" '["apple"]'
}

@test "an open array that cannot fill its block is no truth" {
    cat >open.c <<'END'
#include <stdlib.h>
struct slot { long key, value, next; };
struct table { long count; struct slot slots[]; };
__attribute__((noipa)) void fits(struct table *table) { table->slots[0].value = 1; }
__attribute__((noipa)) void ragged(struct table *table) { table->slots[0].value = 2; }
int main(void) { fits(malloc(8 + 48)); ragged(malloc(8 + 40)); return 0; }
END
    compile x86_64 -O2 open.c -o open
    answer open
    assert_equal "$(judged open '{type: null}' '[.faults[].function]')" '["fits"]'
}

@test "an element that an instruction never touches is not right" {
    cat >rows.c <<'END'
struct row { long cells[8]; } row;
__attribute__((noipa)) long third(struct row *row) { return row->cells[3]; }
__attribute__((noipa)) long next(struct row *row, long i) { return row->cells[i + 1]; }
int main(void) { return third(&row) + next(&row, 0) + next(&row, 1) + next(&row, 2); }
END
    compile x86_64 -O2 rows.c -o rows
    answer rows
    assert_equal "$(judged rows 'if .member == "cells" then .offset = 8 else . end' \
        '[.types.inner, (.faults[] | .function, .score)]')" '[1,"third","unknown"]'
}

@test "the members of virtual bases are judged" {
    require g++
    cat >bases.cc <<'END'
struct Named { long id, letters; };
struct Swimmer : virtual Named { long fins; };
struct Flier : virtual Named { long wings; };
struct Duck : Swimmer, Flier { long quacks; } duck;
__attribute__((noipa)) long of_duck(const Flier *flier) { return flier->letters; }
__attribute__((noipa)) long of_flier(const Flier *flier) { return flier->letters; }
int main() { return of_duck(&duck) + of_flier(new Flier()); }
END
    local flags lie='if .member == "letters" then .member = "id" | .offset -= 8 else . end'
    for flags in -pie -no-pie; do
        g++ -O2 -g "$flags" bases.cc -o bases
        answer bases
        assert_about "$flags" "$(judged bases . .types.wrong)" 0
        run judged bases "$lie" '.faults[] | [.score, .function, .true]'
        assert_line --partial '["wrong","of_duck(Flier const*)","struct Duck +0x30 (letters)'
        assert_line --partial '["wrong","of_flier(Flier const*)","struct Flier +0x18 (letters)'
    done
}

@test "a program whose debug info is in a .dwp package is judged" {
    require dwp
    pkg-config --atleast-version=0.191 libdw || skip "libdw reads packages from 0.191 on"
    compile x86_64 -O2 -gdwarf-4 -gsplit-dwarf -pthread -c "$PLUMBLINE_ROOT/fixtures/unannounced/main.c" -o packed.o
    compile x86_64 -Wl,-z,now -pthread packed.o -o packed
    dwp -o packed.dwp packed.dwo && rm packed.dwo
    answer packed
    assert_equal "$(judged packed . '.types | [.exact > 20, .wrong]')" '[true,0]'
}

@test "a block of unknown type refutes an object that would not fit" {
    cat >small.c <<'END'
#include <stdlib.h>
struct wide { long first, rest[7]; } wide;
struct narrow { long first, second; } narrow;
__attribute__((noipa)) void set(void *block) { *(long *)block = 1; }
int main(void) { set(malloc(16)); return 0; }
END
    compile x86_64 -O2 small.c -o small
    answer small
    local heap='.types.by_storage.heap | [.wrong, .unjudged]'
    assert_equal "$(judged small '{type: "struct wide", offset: 0}' "$heap")" '[1,0]'
    assert_equal "$(judged small '{type: "struct narrow", offset: 8}' "$heap")" '[1,0]'
    assert_equal "$(judged small '{type: "struct narrow", offset: 0}' "$heap")" '[0,1]'
}

@test "a virtual table tells a block's class, and operator new[] its elements" {
    require g++
    cat >classes.cc <<'END'
struct Shape { long id; virtual ~Shape() {} };
struct Square : Shape { long side; };
struct Cell { long row, column; ~Cell() { asm(""); } };
__attribute__((noipa)) long id_of(Shape *shape) { return shape->id; }
__attribute__((noipa)) long column_of(Cell *cells, int index) { return cells[index].column; }
int main() { return id_of(new Square()) + column_of(new Cell[3](), 2); }
END
    g++ -O2 -g -fno-var-tracking-assignments classes.cc -o classes
    answer classes
    run judged classes '{type: null}' '.faults[] | [.function, .true]'
    assert_line --partial '["id_of(Shape*)","struct Square +0x8 (id), in a heap block'
    assert_line --partial '["column_of(Cell*, int)","struct Cell +0x8 (column), in a heap block'
}

@test "the value in a container's node is judged, and a temporary is not taken for a later variable" {
    require clang++
    cat >nodes.cc <<'END'
#include <list>
struct Cell { long row, column; };
struct Later { double a, b; };
__attribute__((noinline)) long column_of(const Cell &cell) { asm(""); return cell.column; }
__attribute__((noinline)) long row_of(const Cell &cell) { asm(""); return cell.row; }
__attribute__((noinline)) void fill(Later *later) { later->a = 1; asm("" : : "r"(later) : "memory"); }
int main(int count, char **) {
    long row = row_of(Cell{count, count});
    Later later;
    fill(&later);
    std::list<Cell> cells(2);
    return row + column_of(cells.back());
}
END
    clang++ -O2 -g nodes.cc -o nodes
    answer nodes
    local faults='[.faults[] | select(.score == "wrong").function]'
    assert_equal "$(judged nodes . "$faults")" '[]'
    assert_equal "$(judged nodes 'if .member == "column" then .member = "row" | .offset = 0 else . end' \
        "$faults"' | index("column_of(Cell const&)") != null')" true
}

@test "a hot instruction is sampled a bounded number of times" {
    cat >hot.c <<'END'
#include <stdlib.h>
int main(void) { for (int i = 0; i < 20000; i++) { long *volatile p = malloc(8); *(volatile long *)p = i; free(p); } }
END
    compile x86_64 -O2 hot.c -o hot
    answer hot
    (($(jq -s 'group_by(.frames[0].address) | map(length) | max' hot.answer) <= 48))
    (($(wc -l <hot.data.truth) < 20000))
}

@test "the derived truth agrees with the announced one" {
    run "$PLUMBLINE_ROOT/suites/scorecard/type_truth.sh" --arch x86_64 --cc gcc --flags=-O2
    assert_success
    assert_line --regexp '^\| all \| [0-9]+ \| [0-9]{4} \|'
}

@test "the declared-types check fails a lie, and a false announcement" {
    run env MOCK_FILTER='(.access, .accesses[] | select(.member == "x")).offset = 16' \
        "${PLUMBLINE}_with_mock" check unannounced --arch x86_64 --cc clang --profiler mock
    assert_failure 1
    assert_output --partial 'reported as struct point +0x10 (x)'

    cp -r "$PLUMBLINE_ROOT/fixtures/unannounced" announced
    sed -i 's/"fixture.h"/"objects.h"/; s/^    work(NULL);/ANNOUNCE(struct label, \&totals, 1);&/' announced/main.c
    run plumbline check ./announced --arch x86_64 --cc clang
    assert_failure 1
    assert_output --partial 'announced as struct label +0x0, derived as struct totals +0x0'
}
