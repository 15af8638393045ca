# plumbline annotate: its output, its choice of functions, and the graph's rarer answers.

load ../helpers/plumbline
load ../helpers/annotate

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cat >main.c <<'END'
#include "fixture.h"
#include <stdlib.h>
struct point { int x, y; };
volatile int counter;
int other(int);
static OPAQUE int twin(struct point *point) { return point->y; }
OPAQUE void die(int code) { counter = code; exit(code); }
OPAQUE void guarded(int code) { if (code > 9) die(code); counter = 1; }
OPAQUE int forward(int value) { return other(value + 1); }
INLINE void bump(void) { counter++; }
int main(void) {
    for (int i = 0; i < 50; i++) { HIDE(i); bump(); }
    guarded(twin(&(struct point){1, 2}));
    return forward(0) != 3;
}
END
    cat >other.c <<'END'
static __attribute__((noipa)) int twin(int value) { return 3 * value; }
int other(int value) { return twin(value); }
END
    cat >wild.S <<'END'
	.globl wild
	.type wild, @function
wild:	test %rdx, %rdx
	je 1f
	js 1f
	add %rsi, %rdi
	jmp *%rdi
1:	ret
	.size wild, . - wild
	.section .note.GNU-stack, "", @progbits
END
    compile x86_64 -O2 main.c other.c wild.S -o program
    plumbline record --every 1 --start main --stack-size 0 -o perf.data -- ./program 2>/dev/null
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "the listing has costs, source, inlined functions, labels, callees and globals" {
    run -0 plumbline annotate main
    assert_line --regexp '^ +Percent +Samples +Period +Jumps$'
    assert_line --regexp '^ +in bump, inlined into main at main.c:12$'
    assert_line --regexp '^ +main.c:10  INLINE void bump'
    assert_line --regexp '^ +[0-9.]+ +50 +50 +1 +[0-9a-f]+:  mov.*# <counter>$'
    assert_line --regexp 'j[a-z]+ 0x[0-9a-f]+ +# .L1$'
    assert_line --regexp 'call.*# <guarded>$'
    assert_line --regexp 'Period +Source line$'
    assert_line --regexp ' 150 +150 +bump$'
    assert_line --regexp 'Period +Basic block$'
}

@test "instructions, blocks and lines each add up to the function" {
    run -0 annotation '[.samples, (.instructions, .blocks, .lines | map(.samples) | add)]
                       | unique | length' main
    assert_output 1
    assert_samples_at perf.data guarded 0 1
}

@test "with no symbol, the hottest come first" {
    run -0 --separate-stderr annotation .samples
    assert_equal "$output" "$(sort -rn <<<"$output")"
    ((${#lines[@]} > 10))
    run -0 --separate-stderr annotation .function --top 2
    assert_equal "${#lines[@]}" 2
    run -0 plumbline annotate --no-source
    assert_line --partial 'showing the 10 hottest'
}

@test "a name that two static functions have shows both" {
    run -0 annotation '.instructions[0].file | sub(".*/"; "")' -e program twin
    assert_equal "$(sort <<<"$output" | xargs)" 'main.c other.c'
}

@test "a target counts its jumps, and an unresolved jump leads nowhere" {
    assert_jump_sources program wild 12 2
    run -0 annotation '.blocks[] | select(.exit == "unresolved") | .successors' -e program wild
    assert_output '[]'
}

@test "tail calls and calls that never return end their blocks, stripped or not" {
    run -0 annotation '.instructions[] | select(.exit and .reference) | .exit + " " + .reference' \
        -e program die guarded forward
    assert_output $'noreturn-call exit@plt\nnoreturn-call die\ntail-call other'

    x86_64-linux-gnu-strip program -o stripped
    run -0 annotation '[.function, .blocks[].exit] | unique' -e stripped \
        "$(annotation .address -e program guarded)"
    assert_output '[null,"noreturn-call","return"]'
}

@test "--types names the member" {
    run -0 plumbline annotate -e program --types twin
    assert_line --regexp '# struct point \+4 \(y\)$'
}

@test "XRay sleds are marked" {
    require clang
    echo 'int f(int x) { return x + 1; }' >sleds.c
    clang --target=x86_64-linux-gnu -O2 -fxray-instrument -fxray-instruction-threshold=1 \
        -fPIC -shared -nostdlib sleds.c -o sleds.so
    run -0 annotation '[.instructions[].sled | values]' -e sleds.so f
    assert_output '["entry","exit"]'
}

@test "colour is for a terminal, and NO_COLOR turns it off" {
    require script
    run -0 env -u NO_COLOR TERM=xterm script -qec "'$PLUMBLINE' annotate main" /dev/null
    assert_output --partial $'\e[31m'
    run -0 env NO_COLOR=1 TERM=xterm script -qec "'$PLUMBLINE' annotate main" /dev/null
    refute_output --partial $'\e['
}

@test "bad requests are refused with their cause" {
    run -2 plumbline annotate -e program absent
    assert_output --partial 'program: no function is called absent'
    run -2 plumbline annotate --event absent
    assert_output --partial 'no sample of an event called absent'
    run -2 plumbline annotate -e main.c
    assert_output --partial 'main.c: '
    run -2 plumbline annotate -e program -i perf.data
    assert_output --partial '-e does not go with'
}

@test "the judges fail a profiler that is wrong" {
    local fixture=$PLUMBLINE_ROOT/fixtures/asm_counts
    cp -r "$fixture" wrong
    # With the table's entries hidden from the profiler, its cases are reached by no edge.
    sed -i 's/^\tadd %rdx, %rax$/&\n\tbswap %rax\n\tbswap %rax/' wrong/counted.S
    run -1 plumbline check ./wrong --arch x86_64
    assert_output --regexp 'control passed from counted\+0x[0-9a-f]+ to counted.*the graph lacks'
}

# stubs_are_named ARCH FLAG...
stubs_are_named() {
    echo 'void first(void), second(void), third(void);
          void f(void) { first(); second(); third(); __asm__ volatile(""); }' >calls.c
    compile "$1" -O2 -fPIC -shared -nostdlib "${@:2}" calls.c -o calls.so
    local names
    names=$(annotation '[.instructions[].reference | values | select(endswith("@plt"))] | join(" ")' \
        -e calls.so --no-source f)
    assert_equal "$*: $names" "$*: first@plt second@plt third@plt"
}

@test "a stub of mold's is named from its first byte, which is not its jump" {
    local arch stub
    require ld.mold
    mkdir -p mold
    ln -sf "$(command -v ld.mold)" mold/ld
    for arch in "${ARCHITECTURES[@]}"; do
        stubs_are_named "$arch" -Bmold -s
        stub=$(annotation '[.instructions[] | select(.reference == "second@plt")][0].callee' \
            -e calls.so --no-source f)
        run -0 plumbline symbolize -e calls.so -f "$stub"
        assert_equal "$arch ${lines[0]}" "$arch second@plt"
    done
}

@test "a function whose every block is a section of its own is still one graph" {
    require clang
    {
        echo 'long one(long); long pick(long k) {'
        for n in {1..20}; do echo "if (one(k) == $n) return one($n) + k;"; done
        echo 'return 0; }'
    } >pick.c
    clang -O2 -fPIC -shared -fbasic-block-sections=all pick.c -o pick.so
    run -0 annotation '[([.blocks[] | select(.exit == "tail-call")] | length),
                        ([.instructions[] | select(.reference == "one@plt")] | length > 20)] | tostring' \
        -e pick.so --no-source pick
    assert_output '[0,true]'
}

@test "a call of a retpoline comes back" {
    echo 'int twice(int (*f)(void)) { return f() + f(); }' >twice.c
    compile x86_64 -O2 -fPIC -shared -mindirect-branch=thunk -fcf-protection=none twice.c -o twice.so
    run -0 annotation '[.blocks[].exit | values] | join(" ")' -e twice.so --no-source twice
    assert_output return
}

@test "PLT stubs are named for each architecture and linker" {
    local arch
    require ld.lld
    mkdir -p lld
    ln -sf "$(command -v ld.lld)" lld/ld
    for arch in "${ARCHITECTURES[@]}"; do
        stubs_are_named "$arch" -fuse-ld=bfd -s
        [[ $arch == riscv64 ]] || stubs_are_named "$arch" -fuse-ld=gold
        [[ $arch == s390x || $arch == riscv64 ]] || stubs_are_named "$arch" -Blld
    done
    stubs_are_named riscv64 -Blld -mno-relax
    stubs_are_named x86_64 -fcf-protection=full -Wl,-z,ibtplt
    stubs_are_named i686 -fcf-protection=full -Wl,-z,ibtplt
    stubs_are_named x86_64 -fcf-protection=full -Blld
    stubs_are_named aarch64 -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
}

@test "damaged code annotates without a crash" {
    local arch seed start size
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -O1 -g0 "$PLUMBLINE_ROOT/fixtures/jump_tables/main.c" -o damaged
        read -r start size < <(readelf -SW damaged | sed -n 's/.* \.text *[A-Z]* *[0-9a-f]* //p' |
            cut -d' ' -f1,2)
        for seed in 1 2; do
            RANDOM=$seed
            for _ in {1..12}; do
                printf %b "\\x$(printf %x $((RANDOM % 256)))" |
                    dd of=damaged bs=1 seek=$((0x$start + RANDOM % 0x$size)) conv=notrunc status=none
            done
            plumbline annotate -e damaged >listing
            grep -q '^main at 0x' listing
        done
    done
}

@test "a native recording of two events gives a column for each" {
    require perf
    cd "$BATS_TEST_TMPDIR"
    echo 'volatile long n; int main(void) { while (n < 100000000) n++; }' >spin.c
    gcc -O2 -g spin.c -o spin
    HOME=$PWD perf record -q -e cpu-clock:u,task-clock:u -o two.data ./spin || skip "perf may not record here"
    run -0 --separate-stderr plumbline annotate -i two.data main
    assert_output --partial cpu-clock
    assert_output --partial task-clock
    run -0 --separate-stderr plumbline annotate -i two.data --json main
    assert_equal "$(jq '[.instructions[].events[].samples] | add' <<<"$output")" \
        "$(plumbline script --json -i two.data | jq -s 'map(select(.frames[0].symbol == "main")) | length')"
}
