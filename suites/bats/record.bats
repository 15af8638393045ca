#!/usr/bin/env bats
# plumbline record: what it writes, and what it does when a program or the output goes wrong.

load ../helpers/plumbline

FIXTURES=$PLUMBLINE_ROOT/fixtures

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# build ARCH NAME [GCC-ARGUMENT...]: makes ./NAME from the C on standard input.
build() {
    compile "$1" -O1 -include fixture.h -x c - -o "$2" "${@:3}"
}

# A program whose calls of leaf depend on nothing but its input, and which uses the heap.
build_busy() {
    build "$1" busy "${@:2}" <<'END'
#include <stdlib.h>
int total;
OPAQUE void leaf(int *block) { total += *block; }
OPAQUE void middle(int i) { int *block = malloc(40 * i); *block = i; leaf(block); free(block); }
int main(void) { for (int i = 1; i <= 5; i++) middle(i); return 0; }
END
}

# A program that calls leaf three times, runs the given statements, and then spins.
build_stuck() {
    build x86_64 stuck -static <<END
#include <signal.h>
OPAQUE void leaf(void) { BARRIER(); }
int main(void) { for (int i = 0; i < 3; i++) leaf(); $1; for (;;) pause(); }
END
}

# The truth file of a recording, without its times and ids.
timeless_truth() {
    cut -d' ' -f1,5- "$1.truth"
}

# A line for each sample of a little-endian recording, with all its bytes but the ids and the time.
timeless_samples() {
    local offset size
    read -r offset size < <(od -An -tu8 -j40 -N16 "$1")
    od -An -v -w8 -tu2 -j"$offset" -N"$size" "$1" | awk '
        left == 0 { left = $4 / 8; is_sample = $1 == 9; word = 0 }
        is_sample && (word < 2 || word > 3) { printf "%s%s", $0, left == 1 ? "\n" : "" }
        { left--; word++ }'
}

# assert_repeatable OPTION...: two recordings of ./busy differ only in times and ids.
assert_repeatable() {
    plumbline record --seed 7 "$@" -o first -- ./busy
    plumbline record --seed 7 "$@" -o second -- ./busy
    timeless_samples first >samples
    assert_equal "$(wc -l <samples)" "$(grep -cE '^(sample|access) ' first.truth)"
    [[ -s samples ]]
    timeless_samples second | cmp - samples
    diff <(timeless_truth first) <(timeless_truth second)
}

ending_of() {
    tail -n 1 "$1.truth" | cut -d' ' -f1,5-
}

refute_running() {
    run -1 pgrep -af "$BATS_TEST_TMPDIR/$1"
}

# wait_for FILE
wait_for() {
    for _ in {1..600}; do
        [[ -e $1 ]] && return
        sleep 0.1
    done
    fail "$1 did not appear"
}

@test "--every: two runs give the same samples, registers and stacks" {
    # The loader leaves its timings on the stack, where later frames would hold them unused.
    echo '__attribute__((constructor)) static void wipe(void) { volatile char stack[16384] = {0}; }' >wipe.h
    for arch in x86_64 arm ppc64le; do
        build_busy "$arch" -include wipe.h
        # Before and after main, the loader's timings and the pid pass through the registers.
        assert_repeatable --every 53 --start main --max-samples 40 --stack-size 2048
    done
}

@test "--probe: two runs give the same samples, registers and stacks" {
    for arch in x86_64 i686 aarch64 riscv64; do
        build_busy "$arch"
        assert_repeatable --probe leaf --probe malloc
    done
}

@test "--memory: two runs give the same accesses" {
    build_busy aarch64 -static
    assert_repeatable --memory
}

@test "two big-endian runs give the same backtraces and truth" {
    build_busy s390x -static
    plumbline record --seed 7 --every 101 -o first -- ./busy
    plumbline record --seed 7 --every 101 -o second -- ./busy
    diff <(timeless_truth first) <(timeless_truth second)
    diff <(backtraces first) <(backtraces second)
    assert [ "$(backtraces first | grep -c 'middle; main')" -gt 0 ]
}

@test "the comparison of runs sees a difference in the stack alone" {
    build_busy x86_64 -static
    WORD=one plumbline record --seed 7 --probe leaf -o first -- ./busy
    WORD=two plumbline record --seed 7 --probe leaf -o second -- ./busy
    diff <(timeless_truth first) <(timeless_truth second)
    run -1 cmp <(timeless_samples first) <(timeless_samples second)
}

@test "a program gets real random bytes, unless --seed fixes them" {
    build x86_64 dice -static <<'END'
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
int main(void) {
    unsigned long drawn;
    getrandom(&drawn, sizeof(drawn), 0);
    printf("dice %lx\ndice %lx\n", drawn, *(unsigned long *)getauxval(AT_RANDOM));
}
END
    roll() { plumbline record "$@" -- ./dice 2>&1 | grep '^dice'; }
    assert_equal "$({ roll && roll; } | sort -u | wc -l)" 4
    assert_equal "$({ roll --seed 1 && roll --seed 2; } | sort -u | wc -l)" 4
    assert_equal "$({ roll --seed 1 && roll --seed 1; } | sort -u | wc -l)" 2
}

@test "--context: recursion adds no samples, and every return address is still in one" {
    build x86_64 deep -static <<'END'
OPAQUE void leaf(void) { BARRIER(); }
OPAQUE void down(int n) { if (n) down(n - 1); leaf(); leaf(); BARRIER(); }
int main(void) { down(100); }
END
    addresses() { awk '$1 == "sample" { for (i = 7; i <= NF; i++) print $i }' "$1.truth" | sort -u; }
    local context counts=()
    for context in 0 1 3 all; do
        plumbline record --seed 1 --start main --context "$context" -o "$context" -- ./deep
        counts+=("$(grep -c '^sample' "$context.truth")")
        diff <(addresses 0) <(addresses "$context")
    done
    assert [ "${counts[0]}" -lt "${counts[1]}" ]
    assert [ "${counts[1]}" -lt "${counts[2]}" ]
    assert [ $((counts[3] - counts[2])) -gt 800 ]
    plumbline record --seed 1 --start main --distinct -o distinct -- ./deep
    diff <(timeless_truth all) <(timeless_truth distinct)
}

@test "--every N takes every Nth instruction" {
    build_busy riscv64 -static
    plumbline record --every 1 --stack-size 0 -o all -- ./busy
    plumbline record --every 7 --stack-size 0 -o some -- ./busy
    diff <(awk '$1 == "sample" && ++n % 7 == 0 { print $7 }' all.truth) \
        <(awk '$1 == "sample" { print $7 }' some.truth)
    assert [ "$(grep -c ^sample some.truth)" -gt 100 ]
}

@test "--memory puts addresses in the truth, and none in the recording" {
    require perf
    build_busy x86_64 -static
    plumbline record --memory --start main -o out -- ./busy
    local total
    total=$(nm busy | awk '$3 == "total" { sub(/^0+/, "", $1); print $1 }')
    assert_equal "$(grep -c " load $total 4 =" out.truth)" 5
    assert_equal "$(grep -c " store $total 4 =" out.truth)" 5
    assert_sample_count out "$(grep -c ^access out.truth)"
    run -0 perf evlist -v -i out
    assert_output --partial "sample_type: IP|TID|TIME|PERIOD,"
}

@test "--probe finds a function in the program and in a library" {
    build_busy aarch64
    plumbline record --probe leaf -o own -- ./busy
    assert_sample_count own 5
    assert_backtrace own leaf middle main
    plumbline record --probe malloc -o library -- ./busy
    assert_equal "$(backtraces library --no-inline | grep -c '^[^;]*malloc; middle; main;')" 5
}

@test "the program's output goes to standard error, and its status is only reported" {
    build x86_64 talk -static <<<'int main(int n, char **v) { puts(v[n - 1]); return 3; }'
    run -0 --separate-stderr plumbline record --every 100 -- ./talk --every 'two words'
    assert_output ""
    # shellcheck disable=SC2154 # run sets it
    assert_regex "$stderr" "two words.*talk exited with status 3.*samples to perf.data"
    assert_equal "$(ending_of perf.data)" 'end "exit 3"'
}

@test "a crash keeps its samples" {
    build_stuck '*(volatile int *)16 = 0'
    run -0 plumbline record --probe leaf -o out -- "$PWD/stuck"
    assert_output --partial "was killed by signal 11 (Segmentation fault); the samples so far are kept"
    assert_sample_count out 3
    assert_backtrace out leaf main
    assert_equal "$(ending_of out)" 'end "signal 11"'
    assert_equal "$(echo *)" "out out.truth stuck"
    refute_running stuck
}

@test "a program that is killed outright keeps its samples" {
    build_stuck 'raise(SIGKILL)'
    run -0 plumbline record --probe leaf -o out -- ./stuck
    assert_output --partial "was killed by signal 9"
    assert_sample_count out 3
}

@test "a hang times out, keeps its samples and leaves no process, not even a daemon" {
    build_stuck 'signal(SIGTERM, SIG_IGN); if (!fork() && setsid() && fork()) _exit(0)'
    run -0 plumbline record --probe leaf --timeout 3 -o out -- "$PWD/stuck"
    assert_output --partial "timed out after 3 s (see --timeout); the samples so far are kept"
    assert_sample_count out 3
    assert_equal "$(ending_of out)" 'end "timeout 3"'
    refute_running stuck
}

@test "an interrupted recording keeps its samples and leaves no process" {
    build_stuck 'fclose(fopen("ready", "w"))'
    for signal in INT TERM HUP; do
        rm -f ready out
        env --default-signal "$PLUMBLINE" record --probe leaf -o out -- "$PWD/stuck" 2>log 3>&- &
        wait_for ready
        kill -"$signal" $!
        wait $!
        grep -q "interrupted; the samples so far are kept" log
        assert_sample_count out 3
        refute_running stuck
    done
}

@test "--max-samples stops the program" {
    build_stuck ''
    run -0 plumbline record --probe leaf --max-samples 2 --timeout 30 -o out -- "$PWD/stuck"
    assert_output --partial "was stopped at the limit"
    assert_sample_count out 2
    refute_running stuck
}

@test "perf opens the recording of every architecture, with its build ids" {
    require perf
    local arch id path
    for arch in "${ARCHITECTURES[@]}"; do
        build_busy "$arch" -Wl,--build-id
        plumbline record --probe leaf -o out -- ./busy
        run -0 --separate-stderr perf script -i out -G -F comm,ip,sym,dso
        assert_equal "$(grep -cE "^ *busy +[0-9a-f]+ leaf \($(pwd -P)/busy\)" <<<"$output")" 5

        run -0 perf buildid-list -i out
        assert_line --regexp '/busy$'
        assert_line --regexp '/libc\.so\.6$'
        while read -r id path; do
            assert_equal "$id" "$(eu-readelf -n "$path" | sed -n 's/.*Build ID: //p')"
        done <<<"$output"
    done
}

@test "perf unwinds an x86_64 recording, through signal frames" {
    require perf
    [[ $(uname -m) == x86_64 ]] || skip "perf unwinds only its own architecture"
    compile x86_64 -O2 "$FIXTURES/signals/main.c" -o signals
    plumbline record --probe leaf -o out -- ./signals
    perf script -i out --no-inline -F ip,sym >frames
    run -0 awk -v RS= '{ print gsub(/\n/, "\n") + 1 }' frames
    assert_output "$(awk '$1 == "sample" { print NF - 6 }' out.truth)"
    # shellcheck disable=SC2016 # for awk
    run -0 awk -v RS= 'NR == 1 { $1 = $1; print }' frames
    assert_output --regexp ' leaf .* inner_handler .* outer_handler .* interrupted .* main .* _start$'
}

@test "mmap and mprotect are followed" {
    require perf
    for arch in x86_64 i686 s390x; do
        build "$arch" remap -static -Wl,-z,separate-code <<'END'
#include <fcntl.h>
#include <sys/mman.h>
extern char __executable_start[];
OPAQUE void leaf(void) {}
int main(int count, char **arguments)
{
    long offset = (char *)leaf - __executable_start, page = offset & -4096;
    char *copy = mmap(NULL, page + 8192, PROT_READ, MAP_PRIVATE, open(arguments[0], O_RDONLY), 0);
    char *fresh = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(copy + page, 8192, PROT_READ | PROT_EXEC) || mprotect(fresh, 4096, PROT_READ | PROT_EXEC))
        return 1;
    ((void (*)(void))(copy + offset))();
    printf("%lx %lx\n", (long)(copy + offset), (long)fresh);
}
END
        local leaf fresh
        plumbline record --probe leaf -o out -- ./remap 2>log
        read -r leaf fresh <log
        run -0 jq -c '.frames[0] | [.address, .function]' < <(plumbline script --json -i out)
        assert_output "[\"0x$leaf\",\"leaf\"]"
        run -0 perf script -i out -G --show-mmap-events -F pid
        # perf does not swap the bytes of a big-endian protection.
        assert_line --regexp "\[0x$fresh\(0x2000\) .* (rw-|---)p //anon"
        assert_line --regexp "\[0x$fresh\(0x1000\) .* (r-x|---)p //anon"
        grep -q "^map .* $fresh 1000 0 \"\"" out.truth
    done
}

@test "the signal trampoline is saved as a sound ELF file, which the recording maps" {
    require eu-elflint
    local arch image
    for arch in aarch64 s390x ppc64le riscv64; do
        mkdir "$arch"
        compile "$arch" -O2 -static "$FIXTURES/signals/main.c" -o signals
        plumbline record --probe leaf -o "$arch/out" -- ./signals
        image=$(plumbline script --json --no-inline -i "$arch/out" | jq -rs '.[0].frames[2].dso')
        assert_equal "$(dirname "$image")" "$PWD/$arch"
        grep -qF "\"$image\"" "$arch/out.truth"
        # A newer QEMU has a vdso of its own, which is saved as it is.
        ! readelf -S "$image" | grep -qF .note || continue
        run eu-elflint --gnu-ld "$image"
        assert_output "No errors"
    done
}

# Makes a recording, and a copy of it to compare with.
record_older() {
    mkdir -p "$1"
    build_busy x86_64 -static
    plumbline record --probe leaf -o "$1/out" -- ./busy
    cp -r "$1" older
}

@test "a full disk is an error, and leaves an older recording whole" {
    unshare -rm true 2>/dev/null || skip "a small file system cannot be mounted here"
    record_older disk
    # shellcheck disable=SC2016 # for the inner shell
    run -2 unshare -rm bash -c 'mount -t tmpfs -o size=256k none disk && cp older/* disk || exit
        "$0" record --every 10 -o disk/out -- ./busy
        status=$?
        diff -r older disk && exit $status' "$PLUMBLINE"
    assert_output --regexp "disk/out(.truth)?: cannot write: No space left on device"
}

@test "a limit on the size of files is an error, and leaves an older recording whole" {
    record_older disk
    run -2 prlimit --fsize=6000000 "$PLUMBLINE" record --every 1 -o disk/out -- ./busy
    assert_output --partial "disk/out: cannot write: File too large"
    diff -r older disk
}

@test "an output that cannot be written is an error, before the program runs" {
    build x86_64 talk -static <<<'int main(void) { puts("it ran"); }'
    run -2 plumbline record -o absent/out -- ./talk
    assert_output "plumbline: absent/out: cannot write: No such file or directory"
    mkdir folder out.truth
    run -2 plumbline record -o folder -- ./talk
    assert_output "plumbline: folder: cannot write: not a regular file"
    echo older >out
    run -2 plumbline record -o out -- ./talk
    assert_output "plumbline: out.truth: cannot write: not a regular file"
    assert_equal "$(cat out)" older
    assert_equal "$(echo *)" "folder out out.truth talk"
}

@test "the output may not be the program" {
    build_busy x86_64 -static
    cp busy copy
    run -2 plumbline record -o busy -- ./busy
    assert_output --partial "busy: cannot write: it would replace an input"
    cmp busy copy
}

@test "a missing probe is an error, and leaves an older recording whole" {
    record_older disk
    run -2 plumbline record --probe absent -o disk/out -- ./busy
    assert_output --partial "./busy: there is no function absent in it"
    diff -r older disk
    run -0 plumbline record --probe absent --probe leaf -o disk/out -- ./busy
    assert_output --partial "warning: no function absent was loaded"
}

@test "what is not a program is refused by name" {
    run -2 plumbline record -- ./absent
    assert_output --regexp "absent: No such file or directory$"
    printf '#!/absent/sh\n' >script
    chmod +x script
    run -2 plumbline record -- ./script
    assert_output --regexp "script: .*interpreter"
    run -2 plumbline record -- "$PWD"
    assert_output --partial "$PWD: "
    build_busy arm
    head -c 300 busy >short
    chmod +x short
    run -2 plumbline record -- ./short
    assert_output --partial "./short: "
    chmod -x busy
    run -2 plumbline record -- ./busy
    assert_output --partial "./busy: not executable"
    assert_equal "$(echo *)" "busy script short"
}

@test "a sysroot that is missing or lacks the interpreter is an error" {
    build_busy s390x -Wl,--dynamic-linker=/lib/absent.so
    run -2 plumbline record --sysroot absent -- ./busy
    assert_output --partial "absent: the sysroot is not a folder"
    run -2 plumbline record --sysroot . -- ./busy
    assert_output --partial "the sysroot lacks the program's interpreter"
    assert [ ! -e perf.data ]
}

@test "bad options are refused" {
    local line
    while read -r line; do
        # shellcheck disable=SC2086 # several words
        run -2 plumbline record ${line%% => *}
        assert_output --partial -- "${line#* => }"
    done <<'END'
--every 5 => name a program
--every 0 -- true => --every
--every -3 -- true => --every
--every many -- true => many
--every 99999999999999999999 -- true => 99999999999999999999
--every 5 --memory -- true => choose one of
--probe f --memory -- true => choose one of
--probe f --start g -- true => --start does not go with --probe
--probe= -- true => --probe
--output= -- true => --output
--stack-size 70000 -- true => --stack-size
--timeout -1 -- true => --timeout
--context some -- true => --context is `all` or a number
--context 65 -- true => --context is `all` or a number
--context 2 --memory -- true => choose one of
--seed -1 -- true => --seed is a number
--evry 5 -- true => --evry
END
    assert [ ! -e perf.data ]
}

@test "the host's ping reaches inet_pton through getaddrinfo" {
    require ping
    ping -6 -c1 -W1 ::1 &>/dev/null || skip "ping -6 ::1 is not permitted here"
    plumbline record --probe inet_pton -o out -- ping -6 -c1 ::1
    plumbline script --json -i out | jq -c 'select(any(.frames[]; .symbol // "" | test("getaddrinfo")))' >samples
    run -0 jq -r '[.end, (.frames[] | select(.inlined | not) | .function // "?")] | join(" ")' samples
    assert_line --regexp '^complete (__GI_)?_*inet_pton .*(__GI_)?getaddrinfo .*__libc_start_main'
    refute_line --regexp '^[^c]'

    local time addresses
    while read -r time addresses; do
        assert_equal "$addresses" "$(grep "^sample $time " out.truth | cut -d' ' -f7- | tr -d =)"
    done < <(paste -d' ' <(grep -o '"time": *[0-9]*' samples | tr -dc '0-9\n') \
        <(jq -r '[.frames[] | select(.inlined | not) | .address[2:]] | join(" ")' samples))
}
