#!/usr/bin/env bats
# The truth through switches of stacks and through execve, and where sampling starts.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# build ARCH NAME [GCC-ARGUMENT...]: makes ./NAME from the C on standard input.
build() {
    compile "$1" -O1 -include fixture.h -x c - -o "$2" "${@:3}"
}

# build_echo ARCH NAME: a program that calls leaf, and prints its arguments and the setting WORD.
build_echo() {
    build "$1" "$2" "${@:3}" <<'END'
#include <stdlib.h>
OPAQUE void leaf(void) { BARRIER(); }
int main(int argc, char **argv) {
    leaf();
    for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
    printf(" %s\n", getenv("WORD") ? getenv("WORD") : "-");
}
END
}

count() {
    grep -c "^$1 " "$2.truth"
}

@test "the truth is what a program knows of its own stacks, on a random walk through them" {
    local arch seed=0
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -O2 -U_FORTIFY_SOURCE -static -o wander "$BATS_TEST_DIRNAME/programs/wander.c"
        plumbline record --stack-size 4096 --probe leaf -o out -- ./wander $((++seed)) 2000
        run -0 awk -f "$BATS_TEST_DIRNAME/programs/stated_stacks.awk" out.truth out.truth
        assert_output --regexp '^[0-9]{3,} agree, 0 differ, 0 unjudged$'
    done
}

@test "coroutines that are copied in and out of one stack keep their own frames" {
    local arch
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -O2 -U_FORTIFY_SOURCE -static -o turns "$BATS_TEST_DIRNAME/programs/shared_stack.c"
        plumbline record --probe leaf -o out -- ./turns
        run -0 awk -f "$BATS_TEST_DIRNAME/programs/stated_stacks.awk" out.truth out.truth
        assert_equal "$arch: $output" "$arch: 9 agree, 0 differ, 0 unjudged"
    done
}

@test "a function that is run on top of a parked fiber has that fiber's callers" {
    build x86_64 on_top -static -no-pie <<'END'
static _Alignas(16) char stack[65536];
static void *parked;
/* Parks this stack, and jumps to the function on another, where the top word is its way back. */
void switch_and_run(void **from, void *to, void (*function)(void));
__asm__(".globl switch_and_run; switch_and_run: mov %rsp, (%rdi); mov %rsi, %rsp; jmp *%rdx; .skip 1024");
OPAQUE void leaf(void) { BARRIER(); }
OPAQUE void on_top(void) { leaf(); BARRIER(); }
OPAQUE void fiber(void) { void *own; switch_and_run(&own, parked, on_top); BARRIER(); }
OPAQUE void start(void) { switch_and_run(&parked, stack + sizeof(stack) - 8, fiber); BARRIER(); }
int main(void) { start(); leaf(); __builtin_exit(0); }
END
    plumbline record --probe leaf -o out -- ./on_top
    run -0 backtraces out
    assert_line --index 0 --partial 'leaf; on_top; start; main;'
    assert_equal "$(awk '$1 == "sample" { print $5, $6 }' out.truth | xargs)" "whole 7 whole 5"
}

@test "the truth follows jumps out of functions, and calls that are made by hand" {
    local arch flags
    for arch in "${ARCHITECTURES[@]}"; do
        for flags in -O0 -O2 '-Os -fno-toplevel-reorder'; do
            # shellcheck disable=SC2086 # several flags
            compile "$arch" $flags -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -static -o whole \
                "$BATS_TEST_DIRNAME"/programs/escapes.[cS]
            # On arm only symbols tell where functions are.
            cp whole program
            [[ $flags != -O2 || $arch == arm ]] || "$(triplet "$arch")-strip" -K leaf program
            plumbline record --probe leaf -o out -- ./program
            assert_about "$arch $flags" \
                "$(nm -n whole | awk -f "$BATS_TEST_DIRNAME/programs/named_stacks.awk" - out.truth)" "15 samples"
        done
    done
}

@test "a profiler that lies about a frame on a fiber is found out" {
    compile x86_64 -O2 -U_FORTIFY_SOURCE -o fibers "$PLUMBLINE_ROOT/fixtures/fibers/main.c"
    cat >liar <<END
#!/bin/sh
"$PLUMBLINE" script --json --no-inline -i "\$1" |
    jq -c 'if .frames[1].symbol == "jump" then .frames[1].address = "0x1234" else . end'
END
    chmod +x liar
    run -1 --separate-stderr plumbline verify --json --start first --profiler-cmd './liar {}' -- ./fibers
    assert [ "$(jq .stacks.wrong <<<"$output")" -gt 10 ]
}

@test "a stack may end at a switch or go on truly, and may leave out a planted frame" {
    compile x86_64 -O2 -o fibers "$PLUMBLINE_ROOT/fixtures/fibers_by_hand"/*.[cS]
    # This profiler answers from the truth, after sed has changed its frames.
    cat >reader <<'END'
#!/bin/sh
grep '^sample ' "$1.truth" | cut -d' ' -f2,7- | sed "$EDIT" | tr -d '=|?' |
    awk '{ printf "{\"time\": %s, \"frames\": [", $1
           for (i = 2; i <= NF; i++) printf "%s{\"address\": \"0x%s\"}", (i > 2 ? "," : ""), $i
           print "]}" }'
END
    chmod +x reader
    judge() { EDIT=$1 plumbline verify --start main --max-samples 400 --profiler-cmd './reader {}' -- ./fibers; }
    run -0 judge ''
    run -0 judge 's/|.*//'
    run -0 judge 's/ ?[^ ]*//g'
    run -1 judge 's/ [^ ]*|.*//'
    run -1 judge 's/| [^ ]*/|/'
}

@test "a return address that has been overwritten leaves the sample unjudged" {
    build x86_64 detour -static -fno-omit-frame-pointer <<'END'
OPAQUE void leaf(void) { BARRIER(); }
OPAQUE void detour(void) {
    void *volatile *slot = (void **)__builtin_frame_address(0) + 1, *real = *slot;
    *slot = (void *)leaf;
    leaf();
    *slot = real;
    leaf();
    BARRIER();
}
int main(void) { detour(); }
END
    plumbline record --probe leaf -o out -- ./detour
    assert_equal "$(grep '^sample ' out.truth | cut -d' ' -f5 | xargs)" "unsettled whole"
}

@test "a script's interpreter is recorded, and so is what it runs, with its own arguments" {
    build_echo x86_64 'real, one'
    printf '#! /bin/sh  -e \nWORD=a,b exec "./real, one" "$@" ""\n' >inner
    printf '#!%s/inner\n' "$PWD" >outer
    chmod +x inner outer
    run -0 plumbline record --probe leaf -o out -- ./outer 'two words'
    assert_line "$(./outer 'two words')"
    assert_equal "$(backtraces out | cut -d';' -f1,2)" "leaf; main"
    assert_equal "$(grep '^exec ' out.truth | cut -d' ' -f5- | xargs -d '\n')" '"outer" "real, one"'
}

@test "system and execve lead into other architectures, which get recordings of their own" {
    build_echo s390x big
    build_echo arm small
    build aarch64 first <<'END'
#include <stdlib.h>
OPAQUE void leaf(void) { BARRIER(); }
int main(void) { leaf(); if (system("./big 1") == 0) execl("./small", "other name", "2", NULL); return 1; }
END
    run -0 plumbline record --probe leaf -o out -- ./first
    assert_line '[./big][1] -'
    assert_line '[other name][2] -'
    assert_line --partial "those of its s390x programs are in out.s390x"
    local file
    for file in out out.s390x out.arm; do
        assert_equal "$(backtraces "$file" | cut -d';' -f1,2)" "leaf; main"
    done
    assert_equal "$(tail -n 1 out.truth | cut -d' ' -f5-)" '"exit 0"'
}

@test "verify judges the real program behind a wrapper, whether or not it keeps the recording" {
    build_echo riscv64 real -static
    printf '#!/bin/sh\n./real\n' >wrapper
    chmod +x wrapper
    local keep
    for keep in '' --keep=kept; do
        run -0 --separate-stderr plumbline verify --json --start leaf ${keep:+"$keep"} -- ./wrapper
        assert [ "$(jq .stacks.exact <<<"$output")" -gt 500 ]
    done
}

@test "with a context, a program that is run again is not sampled again" {
    build_echo aarch64 one -static
    cp one other
    samples() {
        plumbline record --seed 1 --context 1 --stack-size 0 -o out -- sh -c "$1" 2>log
        count sample out.aarch64
    }
    local once
    once=$(samples ./one)
    assert [ "$(samples './one; ./one; ./one')" -lt $((once * 11 / 10)) ]
    assert [ "$(samples './one; ./other')" -gt $((once * 19 / 10)) ]
}

@test "an execve that fails still fails in the same way" {
    echo 'no program' >text
    cp text unreadable
    chmod +x text
    build x86_64 tries -static <<'END'
#include <errno.h>
int main(void) {
    const char *paths[] = {"./absent", "./text", "./unreadable", "/", (char *)8};
    for (int i = 0; i < 5; i++) { execl(paths[i], "x", NULL); printf("%d ", errno); }
    puts("done");
}
END
    run -0 plumbline record -o out -- ./tries
    assert_line "$(./tries)"
    refute_output --partial "not recorded"
}

@test "a program gets the environment that it was given, and no more" {
    build x86_64 starter -static <<'END'
int main(void) { execle("/usr/bin/env", "env", NULL, (char *[]){"A=1,2", "LD_BIND_NOW=1", NULL}); }
END
    run -0 plumbline record -o out -- ./starter
    assert_equal "$(grep '=' <<<"$output" | sort | xargs)" "A=1,2 LD_BIND_NOW=1"
    assert_equal "$(count exec out)" 2
}

# first_offset OPTION...: the low 12 bits of the first sample's pc, which loading does not change.
first_offset() {
    plumbline record --every 1 --max-samples 1 --stack-size 0 "$@" -o out -- ./stripped 2>log
    echo $((0x$(grep '^sample ' out.truth | cut -d= -f2 | cut -d' ' -f1) % 4096))
}

@test "--start finds main and the entry point of a stripped program" {
    local arch link main entry
    for arch in "${ARCHITECTURES[@]}"; do
        for link in -pie -static; do
            build_echo "$arch" whole "$link"
            "$(triplet "$arch")-strip" -o stripped whole
            main=$(nm whole | awk '$3 == "main" { print $1 }')
            entry=$(readelf -h whole | awk '/Entry point/ { print $4 }')
            # Thumb code has its lowest bit set, and some ports pass a stub that jumps to main.
            main=$(nm whole | awk '$3 == "__wrap_main" { print $1 }' | grep . || echo "$main")
            assert_equal "$arch $link $(($(first_offset --start main) & ~1))" "$arch $link $((0x$main % 4096 & ~1))"
            assert_equal "$(($(first_offset --start entry) & ~1))" $((entry % 4096 & ~1))
        done
    done
}

@test "--start says at once that it cannot start, unless the function may still come" {
    build x86_64 endless <<<'int main(void) { for (;;) pause(); }'
    run -2 plumbline record --start absent --timeout 0 -o out -- ./endless
    assert_output --partial "./endless: there is no function absent"

    build x86_64 bare -nostartfiles -static -s <<<'void _start(void) { for (;;) BARRIER(); }'
    run -2 plumbline record --start main --timeout 0 -o out -- ./bare
    assert_output --partial "./bare: there is no function main"

    build x86_64 liblate.so -shared -fPIC <<<'void late(void) { BARRIER(); }'
    build x86_64 loader <<'END'
#include <dlfcn.h>
int main(void) { ((void (*)(void))dlsym(dlopen("./liblate.so", RTLD_NOW), "late"))(); }
END
    run -0 plumbline record --start late --every 100 -o out -- ./loader
    assert_output --partial "waiting for a library"
    assert [ "$(count sample out)" -gt 0 ]
}

@test "a signal leaves none of the program's processes, not even a daemon that ran execve" {
    build x86_64 sleeper -static <<<'int main(void) { fclose(fopen("ready", "w")); for (;;) pause(); }'
    build x86_64 parent -static <<END
int main(void) { if (!fork() && !daemon(1, 0)) execl("$PWD/sleeper", "sleeper", NULL); for (;;) pause(); }
END
    local signal recorder
    for signal in TERM HUP KILL; do
        rm -f ready
        "$PLUMBLINE" record -o out -- "$PWD/parent" >log 2>&1 3>&- &
        recorder=$!
        for _ in {1..600}; do [[ -e ready ]] || sleep 0.1; done
        assert [ -e ready ]
        kill -"$signal" "$recorder"
        wait "$recorder" || true
        for _ in {1..100}; do ! pgrep -f "$PWD/(sleeper|parent)" >/dev/null || sleep 0.1; done
        run -1 pgrep -af "$PWD/(sleeper|parent)"
    done
}

@test "a stripped Go program's functions are found in its runtime's table" {
    require go
    printf 'package main\n//go:noinline\nfunc leaf() {}\nfunc main() { leaf(); leaf() }\n' >twice.go
    GOCACHE=${GOCACHE:-$PWD/cache} go build -ldflags=-s -o stripped twice.go
    plumbline record --probe main.leaf -o out -- ./stripped
    assert_equal "$(count sample out)" 2
}

@test "the plugin loads into version 7 of QEMU's interface" {
    mkdir -p deps/qemu/bin
    # shellcheck disable=SC2046 # several flags
    gcc -rdynamic -o deps/qemu/bin/qemu-x86_64 "$BATS_TEST_DIRNAME/programs/future_qemu.c" \
        $(pkg-config --cflags --libs glib-2.0)
    build_echo x86_64 program -pie
    PLUMBLINE_DEPS=$PWD/deps plumbline record --every 1 -o out -- ./program
    assert_equal "$(backtraces out | xargs)" "_start _start"
    assert_equal "$(grep '^note ' out.truth | cut -d' ' -f5-)" '"from the future"'
}
