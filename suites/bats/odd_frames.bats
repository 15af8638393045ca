#!/usr/bin/env bats
# Every instruction of builds whose frames no table describes, or whose tables mislead.

load ../helpers/plumbline
load ../helpers/recordings

setup() {
    enter_test_folder
    helpers=$PLUMBLINE_ROOT/fixtures/compiler_helpers/main.c
    raisers=$PLUMBLINE_ROOT/fixtures/raisers/main.cc
}

# assert_unwinds [MIN-EXACT]: no stack of ./program is wrong.
assert_unwinds() {
    assert_verified --start main --context 2 --min-exact "${1:-100}" -- ./program
}

@test "arm: a profiling hook that pops is known without its name" {
    compile arm -O2 -pg -static -s "$helpers" -o program
    assert_unwinds 99.8
}

@test "arm: a function that pushes only its return address calls no such hook" {
    cat >main.c <<'END'
__asm__(".text; .thumb; .thumb_func; .type bare, %function\n"
        "bare: push {r1, r2, r3}; push {lr}; bl getpid; cmp r0, #0; beq 1f; nop\n"
        "1: ldr lr, [sp], #4; add sp, #12; bx lr; .size bare, . - bare");
void bare(void);
int main(void) { bare(); return 0; }
END
    compile arm -O2 -Wl,-z,now main.c -o program
    assert_unwinds
}

@test "arm: a leaf's epilogue may run under a condition" {
    require clang
    clang --target="$(triplet arm)" -O2 -fno-omit-frame-pointer -fstack-protector-all -Wl,-z,now \
        "$helpers" -o program
    assert_unwinds 99.9
}

@test "arm: an epilogue of several conditional instructions is followed without symbols" {
    require clang
    clang --target="$(triplet arm)" -Os -fno-omit-frame-pointer -fstack-protector-all -Wl,-z,now -s \
        -Wl,--export-dynamic-symbol=main "$helpers" -o program
    assert_unwinds 99.9
}

@test "arm: the word that a profiling hook has popped is no saved return address" {
    require clang
    clang --target="$(triplet arm)" -Oz -pg -meabi gnu -fstack-protector-strong -Wl,-z,now "$helpers" -o program
    assert_unwinds 99.9
}

@test "x86_64: a return thunk's call overwrites the slot of the frame pointer" {
    compile x86_64 -O0 -mfunction-return=thunk-inline -fcf-protection=none -Wl,-z,now "$helpers" -o program
    assert_unwinds
}

@test "arm: a throw is resumed through a relay that has another name" {
    require "$(triplet arm)-g++"
    "$(triplet arm)-g++" -O2 -static -DCALL_DIRECTLY "$raisers" -o named
    "$(triplet arm)-objcopy" --redefine-sym __cxa_end_cleanup=relay named program
    assert_unwinds 99.9
}

@test "arm: a throw is resumed through a relay that has no name" {
    require "$(triplet arm)-g++"
    "$(triplet arm)-g++" -O2 -static -s -DCALL_DIRECTLY "$raisers" -o program
    assert_unwinds 99.5
}

@test "arm: gold's stubs between the two modes have no marks" {
    require "$(triplet arm)-ld.gold"
    compile arm -O2 -static -flto -fuse-ld=gold "$helpers" -o program
    assert_unwinds
}

@test "arm: mold's thunks have marks that pass for functions, and symbols of the wrong mode" {
    require ld.mold "$(triplet arm)-g++"
    mkdir mold
    ln -s "$(command -v ld.mold)" mold/ld
    "$(triplet arm)-g++" -Os -Bmold -finstrument-functions -DCALL_DIRECTLY -Wl,-z,now "$raisers" -o program
    assert_unwinds 99.9
}

@test "setcontext into its own caller gets no false frame" {
    local arch
    cat >main.c <<'END'
#include <ucontext.h>
static ucontext_t place;
static volatile int turns;
__attribute__((noipa)) void again(void) { getcontext(&place); if (turns++ < 2) setcontext(&place); turns++; }
int main(void) { again(); return 0; }
END
    for arch in x86_64 i686 s390x ppc64le; do
        compile "$arch" -O2 main.c -o program
        assert_unwinds 99.8
        plumbline record --context 1 --start main -o out -- ./program
        run -0 backtraces out
        refute_line --regexp 'setcontext; (main|_dl_)'
    done
}

@test "i686: a new thread has no caller, though its stack is executable" {
    cat >main.c <<'END'
#include <pthread.h>
static void *body(void *result) { return result; }
int main(void) { pthread_t thread; return pthread_create(&thread, 0, body, 0) || pthread_join(thread, 0); }
END
    compile i686 -O2 -Wl,-z,execstack,-z,now main.c -o program
    assert_unwinds
}

@test "i686: the table of an inline retpoline lasts into the code after it" {
    compile i686 -O1 -mstackrealign -fno-pie -no-pie -flto -mindirect-branch=thunk-inline \
        -mfunction-return=thunk-inline -fcf-protection=none -Wl,-z,now "$helpers" -o program
    assert_unwinds
}

@test "i686: a function that pops its argument returns through a retpoline" {
    compile i686 -O2 -mfunction-return=thunk-inline -fcf-protection=none -Wl,-z,now "$helpers" -o program
    assert_verified --start main --min-judged 95 -- ./program
}

@test "i686: a table may leave out what a callee pops, where a stale address lies beside the true one" {
    cat >main.c <<'END'
__asm__(".text; pops: .cfi_startproc; ret $4; .cfi_endproc\n"
        ".type caller, @function; caller: .cfi_startproc; sub $12, %esp; .cfi_def_cfa_offset 16\n"
        "call pops; mov %eax, %ecx; sub $4, %esp; add $12, %esp; .cfi_def_cfa_offset 4; ret\n"
        ".cfi_endproc; .size caller, . - caller");
void caller(void *stale);
__attribute__((noipa)) void *here(void) { return __builtin_return_address(0); }
int main(void) { caller(here()); return 0; }
END
    compile i686 -O2 -Wl,-z,now main.c -o program
    assert_unwinds
}

@test "s390x: the hook that is called through r0 is bound lazily" {
    compile s390x -O2 -pg -mfentry -Wl,-z,lazy "$helpers" -o program
    assert_unwinds
}

@test "s390x: a lost frame pointer is found, though a hook has left copies of the return address" {
    require clang++
    clang++ --target="$(triplet s390x)" -O1 -pg -mfentry -fstack-protector-all -static "$raisers" -o program
    assert_unwinds 99.9
}

@test "x86_64: retpolines may lie in the function that calls them" {
    compile x86_64 -O2 -mindirect-branch=thunk-inline -mfunction-return=thunk-inline \
        -fcf-protection=none -Wl,-z,now "$helpers" -o program
    assert_unwinds
}

@test "x86_64: a throw passes through a call that a retpoline made" {
    require "$(triplet x86_64)-g++"
    "$(triplet x86_64)-g++" -O2 -mindirect-branch=thunk -fcf-protection=none -Wl,-z,now "$raisers" -o program
    assert_unwinds 99.9
}

@test "x86_64: a throw passes through nameless fragments" {
    require clang++
    clang++ --target="$(triplet x86_64)" -O0 -s -fbasic-block-sections=all -Wl,-z,now \
        -Wl,--export-dynamic-symbol=main "$raisers" -o program
    assert_unwinds 99.8
}

@test "aarch64: a thunk against straight-line speculation may lie in the function that calls it" {
    compile aarch64 -O1 -mharden-sls=all -ffunction-sections -Wl,-z,now "$helpers" -o program
    assert_unwinds
}

@test "a thread ends by unwinding itself, in a program without symbols" {
    printf '%s\n' '#include <pthread.h>' 'void *run(void *p) { pthread_exit(p); }' \
        'int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); return pthread_join(t, 0); }' >main.c
    local arch
    for arch in aarch64 arm riscv64; do
        compile $arch -Os -static -s main.c -o program
        assert_unwinds 99
    done
}

@test "aarch64: the wrapper of main is no part of the entry point, whose table covers it" {
    compile aarch64 -O2 -static -s "$helpers" -o program
    assert_unwinds 99.8
}
