#!/usr/bin/env bats
load ../helpers/plumbline
load ../helpers/recordings

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cat >main.c <<'END'
#include "fixture.h"
struct link { struct link *next; };
struct task { char state; long id; struct link run; char name[60]; int last; };
struct twin { int a, b; };
struct huge { char bytes[1L << 40]; long end; };
struct apple { long weight; struct link link; };
struct pear { long ripeness; struct link link; };
struct task task;
struct twin twin;
struct apple apple;
struct pear pear;
int other(struct task *task);
OPAQUE long id_of(struct task *task) { return task->id; }
OPAQUE void finish(struct task *task) { task->last = 1; }
OPAQUE int first(struct twin *twin) { return twin->a; }
OPAQUE long untyped(void *data) { return *(long *)data; }
OPAQUE long beyond(struct twin *twin) { return *(long *)((char *)twin + 4096); }
OPAQUE long before(struct link *link) { return ((long *)link)[-1]; }
OPAQUE long far(struct huge *huge) { return huge->end; }
int main(void)
{
    for (int i = 0; i < 3; i++)
        id_of(&task);
    finish(&task);
    return first(&twin) + untyped(&task) + other(&task);
}
END
    cat >other.c <<'END'
struct link { struct link *next; };
struct task { char state; long id; struct link run; char name[60]; int last; };
struct twin { long c; } other_twin;
int other(struct task *task) { return task->id + other_twin.c; }
END
    compile x86_64 -O2 main.c other.c -o app
    plumbline record --memory --start main -o perf.data -- ./app 2>/dev/null
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# first_access FUNCTION JQ-FILTER [BINARY]: of the function's first instruction.
first_access() {
    plumbline types -e "${3:-app}" --json --explain "$(address_of "${3:-app}" "$1")" |
        jq -c ".access | $2"
}

@test "a type that two units repeat is one histogram" {
    run --separate-stderr plumbline types --json task
    assert_success
    assert_equal "$(jq -c '[.size, [.offsets[] | [.offset, .member, .loads, .stores]]]' <<<"$output")" \
        '[88,[[8,"id",4,0],[84,"last",0,1]]]'
}

@test "two types with one name stay apart" {
    run --separate-stderr plumbline types --json 'struct twin'
    assert_equal "$(jq -r '.offsets[].member' <<<"$output" | sort | xargs)" "a c"
    assert_equal "${#lines[@]}" 2
}

@test "the tree shows shares, holes and cache lines" {
    run --separate-stderr plumbline types task
    assert_line --index 0 --regexp '^struct task in .*/app$'
    assert_line --regexp '80\.00 +4 +4 +4 +0 +8 +8 +long int id;'
    assert_line --regexp ' 1 +7 +/\* hole \*/'
    assert_line --partial '/* cache line 1, at 64 */'
}

@test "each event has its own columns, and its own object" {
    compile x86_64 -O2 -no-pie main.c other.c -o fixed
    make_recording events.data <<END
event cycles
event misses
mmap 0x400000 0x100000 0 $PWD/fixed
repeat 3 user $(address_of fixed id_of)
user $(address_of fixed finish)
of 1
user $(address_of fixed finish)
END
    run --separate-stderr plumbline types -i events.data task
    assert_line --regexp '^ +75\.00 +3 +[0-9]+ +3 +0 +0\.00 +0 +0 +0 +0 +8 +8 +long int id;'
    assert_line --regexp '^ +25\.00 +1 +[0-9]+ +0 +1 +100\.00 +1 +[0-9]+ +0 +1 +84 +4 +int last;'
    run --separate-stderr plumbline types -i events.data --json task
    assert_equal "$(jq -c '[.event, .samples]' <<<"$output" | xargs)" '[cycles,4] [misses,1]'
}

# Enough functions for a second thread. `script` takes one sample at a time.
@test "many functions at once get the answers that each gets alone" {
    local n
    for ((n = 0; n < 100; n++)); do
        echo "struct s$n { char gap[$n + 1]; long field; } v$n;"
        echo "__attribute__((noipa)) long f$n(struct s$n *s) { return s->field; }"
    done >many.c
    echo "int main(void) { return $(seq 0 99 | sed 's/.*/f&(\&v&)/' | paste -sd+); }" >>many.c
    compile x86_64 -O1 many.c -o many
    plumbline record --memory --start main -o many.data -- ./many 2>/dev/null
    plumbline types -i many.data --json 2>/dev/null |
        jq -r '.type as $type | .offsets[] | range(.samples) as $_ | "\($type) \(.offset)"' | sort >together
    plumbline script -i many.data --json --types --max-stack 1 2>/dev/null |
        jq -r '.access | select(.type) | "\(.type) \(.offset)"' | sort >alone
    assert_equal "$(grep -c '^struct s[0-9]' together)" 100
    diff together alone
}

@test "--stat accounts for every sample" {
    run --separate-stderr plumbline types --stat --json
    assert_equal "$(jq '.total == .typed + ([.reasons[]] | add) and .reasons["void pointer"] > 0' <<<"$output")" true
}

@test "each failure has its reason" {
    assert_equal "$(first_access untyped .reason)" '"void pointer"'
    assert_equal "$(first_access beyond .reason)" '"offset beyond the type"'
    run plumbline types -e app --explain 0
    assert_line 'answer: (unknown: no symbol)'
    objcopy --strip-debug app bare
    assert_equal "$(first_access id_of .reason bare)" '"no debug info"'
}

@test "several containers are listed" {
    assert_equal "$(first_access before '[.reason, ([.candidates[].member] | sort)]')" \
        '["several containers fit",["id","ripeness","weight"]]'
}

@test "--explain traces one decision" {
    run plumbline types -e app --explain "$(address_of app id_of)"
    assert_line 'load of 8 bytes at rdi on entry +0x8'
    assert_line '  candidate: struct task +0x8, via variable task, live here'
    assert_line 'answer: struct task +0x8 (id)'
}

@test "a histogram's memory does not follow its type's size" {
    run --separate-stderr bash -c 'ulimit -v 1000000 && exec "$@"' - "$PLUMBLINE" types -e app huge
    assert_success
    assert_line --regexp '100\.00 .* 1099511627776 +8 +long int end;'
}

@test "--skid charges the instruction before, but not across a call" {
    cat >skid.c <<'END'
struct pair { long slow, next; } pair;
__attribute__((noipa)) void copy(struct pair *pair)
{
    long slow = pair->slow;
    __asm__ volatile("" : "+r"(slow));
    pair->next = slow;
}
int main(void) { copy(&pair); return 0; }
END
    compile x86_64 -O2 skid.c -o skid
    plumbline record --memory --start main -o skid.data -- ./skid 2>/dev/null
    run --separate-stderr plumbline types -i skid.data --json --skid pair
    # The store's sample moves to the load, and the return's to the store; the load is an entry.
    assert_equal "$(jq -c '[.offsets[] | [.member, .samples]]' <<<"$output")" '[["slow",2],["next",1]]'
}

@test "Rust structs" {
    require rustc
    rustc --version >/dev/null 2>&1 || skip "rustc has no toolchain"
    echo 'pub struct Point { pub x: u64, pub y: u64 }
          #[no_mangle] pub fn y_of(point: &Point) -> u64 { point.y }' >shapes.rs
    rustc -g -O --crate-type=lib --emit=obj shapes.rs -o shapes.o
    gcc -shared shapes.o -o shapes.so
    run --separate-stderr plumbline types -e shapes.so --json shapes::Point
    assert_equal "$(jq -c '[.type, .offsets[].member]' <<<"$output")" '["struct shapes::Point","y"]'
}

@test "a sample that is answered from its instruction alone agrees with its function's analysis" {
    local address type
    plumbline script --json --types --max-stack 1 2>/dev/null |
        jq -r 'select(.frames[0].function == "main") | "\(.frames[0].address) \(.access.type)"' | sort -u >quick
    grep -q '(stack operation)' quick
    while read -r address type; do
        assert_equal "$(plumbline types --json --explain "$address" 2>/dev/null | jq -r .access.type)" "$type"
    done <quick
}

@test "bad usage and bad input are refused" {
    run -2 plumbline types -e app -i perf.data
    assert_output --partial 'not both'
    run -2 plumbline types -e app --explain main
    assert_output --partial 'hexadecimal'
    run -2 plumbline types -e main.c
    assert_output --partial 'main.c'
    run -0 plumbline types 'struct tsak'
    assert_output --partial 'did you mean struct task?'
}

@test "the judge fails a fixture whose objects are not what the profiler says" {
    mkdir lie
    cat >lie/main.c <<'END'
#include "objects.h"
struct real { long a; } object;
struct stated { long b; };
OPAQUE long get(struct real *real) { return real->a; }
int main(void) { ANNOUNCE(struct stated, &object, 1); return get(&object); }
END
    printf '[fixture]\nflags = -O2\n[check types]\nmemory = true\nstart = main\ngolden = false\n' >lie/fixture.ini
    run -1 plumbline check ./lie --arch x86_64 --cc gcc
    assert_output --partial '0 are exact, 0 inner, 0 unknown, 1 wrong'
}

@test "a fixture that does not compile fails with the compiler's first error" {
    mkdir broken
    echo 'int main(void) { return absent; }' >broken/main.c
    printf '[fixture]\nflags = -O2\n[check types]\nmemory = true\ngolden = false\n' >broken/fixture.ini
    run -2 --separate-stderr plumbline check ./broken --arch x86_64 --cc gcc --format json
    assert_equal "$(jq '.reason | test("error: .*absent.* undeclared")' <<<"$output")" true
}

# shared_object ARCH NAME [FLAG...]: builds NAME.so from the C or C++ on standard input.
shared_object() {
    compile "$1" -x "${language:-c}" -O2 -shared -fPIC "${@:3}" - -o "$2.so"
}

@test "an instruction's samples are shared among its members, in types and report alike" {
    cat >pair.c <<'END'
#include "fixture.h"
struct pair { long a, b; } pair;
OPAQUE long sum(struct pair *pair) { return pair->a + pair->b; }
int main(void) { int all = 0; for (int i = 0; i < 6; i++) all += sum(&pair); return all; }
END
    compile aarch64 -O2 pair.c -o pair
    plumbline record --probe sum -o pair.data -- ./pair 2>/dev/null
    run plumbline annotate -e pair sum
    assert_output --partial ldp

    run --separate-stderr plumbline types -i pair.data --no-skid --json pair
    assert_equal "$(jq -c '[.samples, [.offsets[] | [.member, .samples, .loads]]]' <<<"$output")" \
        '[6,[["a",3,3],["b",3,3]]]'
    run --separate-stderr plumbline report -i pair.data --no-skid --sort typeoff --json
    assert_equal "$(jq -sc '[.[] | select(.member == "a" or .member == "b") | [.member, .samples]] | sort' <<<"$output")" \
        '[["a",3],["b",3]]'
}

@test "a choice between members names them all, and gets a line of its own" {
    shared_object x86_64 choices <<'END'
struct node { long key; struct node *left, *right; union { long number; double real; char tag; } u; };
struct node *child(struct node *node, int side) { return *(side ? &node->right : &node->left); }
struct node *row(struct node *node, long side) { return (&node->left)[side]; }
long number(struct node *node) { return node->u.number; }
char tag(struct node *node) { return node->u.tag; }
END
    local filter='[.member, [.alternatives[]? | [.offset, .member]]]'
    assert_equal "$(first_access row "$filter" choices.so)" '["left|right",[[8,"left"],[16,"right"]]]'
    assert_equal "$(first_access number "$filter" choices.so)" \
        '["u.number|u.real",[[24,"u.number"],[24,"u.real"]]]'
    assert_equal "$(first_access tag "$filter" choices.so)" '["u.tag",[]]'

    run --separate-stderr plumbline types -e choices.so node
    assert_line --regexp ' 8 +8 +/\* left or right \*/$'
    assert_line --regexp '^ +[1-9].* 24 +8 +/\* number or real \*/$'
    assert_line --regexp '^ +0\.00 .* long int number;$'
}

@test "a virtual base is drawn once, in the complete object" {
    language=c++ shared_object x86_64 bases <<'END'
struct Root { long id, hits; };
struct Left : virtual Root { long l; };
struct Right : virtual Root { long r; };
struct Both : Left, Right { long b; };
static Both both;
extern "C" Both *get() { return &both; }
extern "C" long all() { return both.hits + both.l + both.r; }
END
    run --separate-stderr plumbline types -e bases.so Both
    assert_line --regexp ' 48 +8 +long int hits;$'
    assert_equal "$(grep -c 'struct Root' <<<"$output")" 1
    refute_output --partial hole
}

@test "a unit whose header is damaged gets a warning, and those before it keep their types" {
    local section second
    section=$(readelf -SW app | sed -n 's/.* \.debug_info  *PROGBITS  *[0-9a-f]*  *\([0-9a-f]*\) .*/\1/p')
    second=$(readelf -wi app | sed -n 's/.*Compilation Unit @ offset \(0x[0-9a-f]*\):/\1/p' | tail -n 1)
    cp app damaged
    printf '\xfd' | dd of=damaged bs=1 seek=$((0x$section + second + 4)) conv=notrunc status=none

    run --separate-stderr plumbline types -e damaged --json task
    assert_success
    assert_regex "${stderr:-}" 'damaged: its debug info is damaged'
    assert_equal "$(jq -c '[.offsets[].member]' <<<"$output")" '["id","last"]'
}

@test "no variable is lost in a function that has 20,000" {
    awk 'BEGIN {
        print "struct a { long x, y; }; struct a *get(void); long f(void) { long sum = 0;"
        for (i = 0; i < 20000; i++) print "{ struct a *p = get(); sum += p->y; }"
        print "return sum; }" }' | shared_object x86_64 many -O0 -nostdlib
    run --separate-stderr plumbline types -e many.so --stat --json
    assert_equal "$(jq -c '[.non_stack_typed, .reasons["no variable in the stack slot"]]' <<<"$output")" '[20000,null]'
}

@test "an empty cold part does not take in the code after it" {
    shared_object x86_64 cold -nostdlib <<'END'
asm(".text; .type f, @function; f: ret; .size f, 1\n"
    ".type f.cold, @function; f.cold: .size f.cold, 0\n"
    ".type g, @function; g: movq (%rdi), %rax; ret; .size g, 4");
END
    run --separate-stderr plumbline types -e cold.so --stat --json
    assert_equal "$(jq .total <<<"$output")" 3
}
