#!/usr/bin/env bats
# The judges are judged: each mock profiler tells one lie, which must fail, or has one harmless way
# of spelling, which must pass. A mock is a jq program over our engine's answer.
# shellcheck disable=SC2016 # jq expands these

load ../helpers/plumbline

setup_file() {
    export PLUMBLINE_WORK=$BATS_FILE_TMPDIR/work
    cd "$BATS_FILE_TMPDIR" || return
    compile x86_64 -O2 -Wl,-z,now -x c++ -fno-exceptions "$PLUMBLINE_ROOT/suites/programs/overloads.cc" -o overloads
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# `lie REASON FILTER` and `spelling FILTER` put a mock through the command in TRIAL.
mock() {
    run env MOCK_FILTER="$1" "${PLUMBLINE}_with_mock" "${TRIAL[0]}" --profiler mock "${TRIAL[@]:1}"
}

lie() {
    mock "$2"
    assert_failure 1
    assert_output --regexp "$1"
}

spelling() {
    mock "$1"
    assert_success
    refute_output --partial 'nothing was checked'
}

use_check() {
    TRIAL=(check "$1" --arch "${2:-x86_64}" --cc "${3:-gcc}" "${@:4}")
    (($# > 3)) || TRIAL+=(--flags=-O2)
    spelling .
}

use_verify() {
    TRIAL=(verify --start main -- ./overloads)
    spelling .
}

# rename FROM TO: a filter that gives one function another name, and leaves no symbol to go by.
rename() {
    printf '.frames[] |= (del(.symbol) | if .function == "%s" then .function = "%s" else . end)' "$1" "$2"
}

# Adds a number to the low digits of a hexadecimal string.
PLUS='def plus($n): .[:-4] + (.[-4:] | explode | map(if . > 96 then . - 87 else . - 48 end)
    | reduce .[] as $d (0; . * 16 + $d) | . + $n | [(4096, 256, 16, 1) as $p | (. / $p | floor) % 16]
    | map(if . > 9 then . + 87 else . + 48 end) | implode);'

@test "verify: lies about samples" {
    use_verify
    lie 'left out [0-9]+ samples' 'empty'
    lie 'left out [0-9]+ samples' 'select(input_line_number % 10 != 0)'
    lie 'left out 1 samples' 'select(input_line_number != 3)'
    lie 'not recorded' '., .'
    lie 'not recorded' '.time -= 1'
}

@test "verify: lies about frames" {
    use_verify
    lie 'too few stacks are exact' '.frames |= map(select(.inlined | not))[:1] | del(.end)'
    lie 'too few stacks are exact' '.frames = [] | del(.end)'
    lie 'not on the stack' '.frames |= (map(select(.inlined | not)) | del(.[1]))'
    lie 'not on the stack' "$PLUS"'.frames[-1].address |= plus(2)'
    lie 'beyond the outermost' '.frames += [.frames[-1]]'
    lie 'called complete' '.frames |= .[:-1]'
    lie 'marked as inlined' '.frames[0].inlined = true'
}

@test "verify: lies about names" {
    use_verify
    local reason="a name that is not its function's"
    lie "$reason" '.frames[].function = "no_such_function"'
    lie "$reason" '.frames[].symbol = "no_such_function"'
    lie "$reason" "$(rename plain main)"
    lie "$reason" "$(rename plain _init)"
    lie "$reason" "$(rename plain puts@plt)"
    lie "$reason" "$(rename 'left::work(int)' 'right::work(int)')"
    lie "$reason" "$(rename 'left::work(int)' 'left::work(long)')"
    lie "$reason" "$(rename 'left::work(int)' _ZN4left4workEl)"
    lie "$reason" "$(rename 'left::work(int)' 'left::work(char const*)')"
    lie "$reason" "$(rename 'left::work(int)' 'left::work(int, int)')"
    lie "$reason" "$(rename 'left::work(long)' _ZN4left4workEm)"
    lie "$reason" "$(rename getpid@plt no_such_function@plt)"
    lie "$reason" "$(rename 'left::work(int)' 'nowhere::work')"
    lie "$reason" "$(rename 'linked::moved(int)' left::moved)"
    lie "$reason" "$(rename 'right::box<char>::operator<(int) const' 'right::box<short>::operator<')"
    lie "$reason" "$(rename 'right::box<char>::operator<(int) const' 'right::box<char>::operator>')"
}

@test "verify: spellings of names" {
    use_verify
    spelling '.frames[] |= (if .inlined then . else .function = .symbol end)'
    spelling '.frames[] |= del(.function, .symbol)'
    spelling "$(rename plain other_name)"
    spelling "$(rename plain 'plain+0x1f')"
    spelling "$(rename plain '[unknown]')"
    spelling "$(rename 'left::work(int)' left::work)"
    spelling "$(rename 'left::work(long)' 'int left::work(long int)')"
    spelling "$(rename 'left::work(int)' work)"
    spelling "$(rename 'left::work(long)' 'left::work(const std::int64_t)')"
    spelling "$(rename 'left::work(int)' 'left::work(...)')"
    spelling "$(rename 'linked::moved(int)' declared::moved)"
    spelling "$(rename getpid@plt .plt)"
    spelling "$(rename getpid@plt __glink_PLTresolve)"
    spelling "$(rename 'right::box<char>::operator<(int) const' 'box::operator <(int)')"
}

@test "verify: spellings of samples and addresses" {
    use_verify
    spelling 'del(.time, .end)'
    spelling '[., inputs] | reverse[]'
    spelling '.frames[].address |= (.[2:] | ascii_upcase)'
    spelling "$PLUS"'.frames[0].address as $pc | .frames[] |= (if .address == $pc then . else .address |= plus(-1) end)'
    spelling '{extra: {frames: []}} + . | .frames[].note = {"}": "]"}'
}

@test "an answer without a required field is malformed" {
    use_verify
    lie 'malformed: it has no array `frames`' '{time, stack: .frames}'
    refute_output --partial wrong
    lie 'malformed: a frame has no `address`' '.frames[] |= {ip: .address}'
    lie 'malformed: its `time`' '.time |= tostring'
    use_check types_containers
    lie 'malformed: its `access` has a `type` but no `offset`' 'del(.access.offset)'
}

@test "backtrace checks" {
    use_check recursion arm
    lie 'are missing' 'select(input_line_number != 1)'
    lie 'are truncated' '.frames |= .[:2] | del(.end)'
    lie 'not on the stack' 'del(.frames[0])'
    lie "a name that is not" "$(rename main no_such_function)"
    spelling "$PLUS"'.frames[].address |= plus(1)'
    spelling '.frames[].function |= if . then . + ".isra.0" else . end'
}

@test "inlines checks" {
    use_check inline_headers
    local reason='differ from the chain'
    lie "$reason" '.frames |= map(select(.inlined | not))'
    lie "$reason" '.frames[1].line += 1'
    lie "$reason" '.frames[1].file = "nope.c"'
    lie "$reason" '.frames[1].function = "no_such_function"'
    lie "$reason" '.frames |= .[:2] + .[1:]'
    lie 'are wrong' '.frames[].inlined = false'
    spelling '.frames[].file |= if . then sub(".*/"; "./") else . end'
}

@test "inlines checks: a function may go by any of its symbols, and by no other's" {
    use_check aliases
    spelling "$(rename implementation exported)"
    lie "a name that is not" "$(rename specialized exported)"
    lie 'differ from the chain' "$(rename implementation fun_1a2b)"
}

@test "inlines checks: a Rust name may keep its hash" {
    require rustc
    use_check rust_inlines x86_64 rustc --flags=-Copt-level=2
    spelling '.frames[] |= if .inlined then .function += "::h0123456789abcdef" else . end'
    lie 'differ from the chain' '.frames[1].function = "program::twice::h0123456789abcdef"'
}

@test "histogram checks" {
    use_check asm_counts
    lie 'samples, but' '.instructions[2].samples += 1'
    lie 'samples, but' '.instructions[2].samples += 1 | .instructions[3].samples -= 1'
    lie 'none is listed' 'del(.instructions[2])'
    lie 'is not main' '.function = "main"'
    spelling '.instructions[].text = "?"'
}

@test "jumps checks" {
    use_check asm_counts
    lie 'jump sources, but' '.instructions[].jump_sources |= if . then [., 1] | min else . end'
    lie 'jump sources, but' '.instructions[1].jump_sources += 1'
    lie 'the graph lacks' '.blocks[].successors |= map(select(.kind == "fall-through"))'
    spelling '.blocks[].successors |= reverse'
}

@test "types checks" {
    use_check types_containers
    local each='def each(f): (.access, .accesses[]) |= if .type then f else . end;'
    lie ' wrong' "$each"'each(.type = "struct no_such_type")'
    lie ' wrong' "$each"'each(.offset += 4 | del(.alternatives))'
    lie ' wrong' "$each"'each(.member = "no_such_member" | del(.alternatives))'
    lie ' wrong' '.accesses += [.accesses[] | select(.type) | .offset += 64 | del(.alternatives)]'
    lie ' unknown' '.access = {type: null} | del(.accesses)'
    spelling "$each"'each(del(.kind, .size, .via))'
    spelling "$each"'each(.member = null)'
    spelling "$each"'each(if .member then .member += ":3" else . end)'
    spelling "$each"'each(.type |= "const " + sub("^struct "; ""))'
}

# types_fixture: one instruction that touches two types, and scalars with a typedef.
types_fixture() {
    mkdir -p "$BATS_TEST_TMPDIR/own"
    printf '[fixture]\ndescription = Own\n[check types]\nmemory = true\nstart = main\ngolden = false\nmin-right = %s\nmin-exact = 0\n' \
        "$1" >"$BATS_TEST_TMPDIR/own/fixture.ini"
    cat >"$BATS_TEST_TMPDIR/own/main.c" <<'END'
#include "objects.h"
typedef unsigned short count_t;
struct apple { long weight; } apple;
struct pear { long weight; } pear;
count_t counts[4];
OPAQUE long either(void *fruit) { return *(long *)fruit; }
OPAQUE long count(count_t *counter) { return *counter; }
struct row { long cells[4], left, right; } row;
OPAQUE long third(struct row *in) { return in->cells[3]; }
OPAQUE long left(struct row *in) { return in->left; }
int main(void)
{
    MEMBER(struct apple, weight);
    MEMBER(struct pear, weight);
    ANNOUNCE(struct apple, &apple, 1);
    ANNOUNCE(struct pear, &pear, 1);
    ANNOUNCE_SCALARS(counts, 4);
    EXPECT(unknown, either(&apple) + either(&pear));
    ARRAY(struct row, cells);
    MEMBER(struct row, left);
    MEMBER(struct row, right);
    ANNOUNCE(struct row, &row, 1);
    EXPECT(exact, left(&row));
    return count(counts) + third(&row);
}
END
    use_check "$BATS_TEST_TMPDIR/own"
}

# answer FUNCTION TYPE: a filter that gives this type for every access of one function.
answer() {
    printf 'if .frames[0].function == "%s" then del(.accesses) | .access = {type: %s, offset: 0} else . end' "$1" "$2"
}

@test "types: every touch counts, and a right answer meets EXPECT(unknown)" {
    types_fixture 100
    lie 'is wrong in EXPECT' "$(answer either '"struct apple"')"
    lie 'is wrong in EXPECT' "$(answer either '"struct pear"')"
    spelling "$(answer either '"long"')"
    spelling '[., inputs] | (map(.frames[0].function) | index("either")) as $first | to_entries[]
        | .key as $index | .value | '"$(answer either '(if $index == $first then "apple" else "pear" end)')"
}

@test "types: a scalar is known by any of its names" {
    types_fixture 100
    spelling "$(answer count '"short unsigned int"')"
    spelling "$(answer count '"unsigned short"')"
    spelling "$(answer count '"const count_t"')"
    spelling "$(answer count '"count_t[4]"')"
    lie '1 wrong' "$(answer count '"int"')"
    lie '1 wrong' "$(answer count '"count_t *"')"
}

@test "types: an element that is never touched is not right" {
    types_fixture 100
    lie '1 unknown, 0 wrong' 'if .access.member == "cells" then del(.accesses) | .access.offset = 8 else . end'
}

@test "types: EXPECT(exact) forgives one alternative that is not taken, and the shares do not" {
    local two='[{offset: 32, member: "left"}, {offset: 40, member: "right"}]'
    local hedge='def hedge($list): if .access.member == "left" then del(.accesses) | .access.alternatives = $list else . end;'
    types_fixture 100
    spelling "$hedge hedge($two)"
    lie 'is inner in EXPECT' "$hedge hedge($two"' + [{offset: 0, member: "cells"}])'
    sed -i 's/^min-exact = 0/min-exact = 100/' "$BATS_TEST_TMPDIR/own/fixture.ini"
    spelling .
    lie ' 1 inner' "$hedge hedge($two)"
}

@test "types: an instruction that is left out is unknown" {
    types_fixture 100
    lie '1 unknown, 0 wrong' 'select(.frames[0].function != "count")'
    types_fixture 0
    spelling 'select(.frames[0].function != "count")'
}

@test "JIT checks" {
    use_check jit
    local stacks='if $command == "script" then' counts='if $command == "annotate" then'
    lie 'is given as' "$stacks"' .frames[0].line += 1 else . end'
    lie 'is given as|a name that' "$stacks"' .frames[0].function = "other" else . end'
    lie 'a stack is wrong' "$stacks"' del(.frames[1]) else . end'
    lie 'true offsets' "$counts"' .instructions[0].samples += 1 else . end'
    lie 'true offsets' "$counts"' .instructions[].offset += 1 else . end'
    spelling "$counts"' .instructions |= reverse else del(.frames[].dso) end'
}

@test "XRay checks" {
    require clang
    use_check xray_map x86_64 clang '--flags=-O2 -fcf-protection=full'
    lie 'is at 0x' '.address = .sleds[0].address'
    lie 'in its place' '.id += 1'
    lie 'is outside' '.sleds[0].address = "0x1"'
    lie 'missing from the answer' 'select(.id != 2)|select(.id < 2)'
    spelling '.address |= .[2:]'
    use_check xray_log x86_64 clang
    lie 'not the true ones' '.calls += 1'
    lie 'not the true ones' 'select(.function != "leaf")'
    spelling '[., inputs] | reverse[]'
}

@test "histograms of types" {
    use_check types_choices aarch64
    local reason='a histogram differs' entries='(.offsets // empty)[]'
    lie "$reason" "($entries | select(.member == \"cost\") | .loads) += 1"
    lie "$reason" "($entries | select(.member == \"deadline\") | .loads) += 100"
    lie "$reason" "($entries | select(.member == \"cost\") | .loads) = 0"
    spelling 'if .offsets then .offsets |= reverse else . end'
}
