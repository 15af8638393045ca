#!/usr/bin/env bats
# Judging other profilers: the built-in ones, and any command.

load ../helpers/plumbline
load ../helpers/peers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE
}

# judge_filtered FIXTURE JQ-ARGUMENT...: judges our own answer, after jq has changed it.
judge_filtered() {
    {
        echo '#!/bin/bash'
        # shellcheck disable=SC2016 # for the script
        echo '"$PLUMBLINE" script --json -i "$1" | jq -c' "$(printf '%q ' "${@:2}")"
    } >filter
    chmod +x filter
    judge "$1" --profiler-cmd './filter {}'
}

@test "a command's lines are matched by time, in any order" {
    run judge_filtered longjmp -s 'reverse[]'
    assert_all_pass
}

@test "lines without a time are matched by order" {
    run judge_filtered longjmp 'del(.time)'
    assert_all_pass
    run judge_filtered longjmp -s 'reverse[] | del(.time)'
    assert_failure 1
}

@test "addresses alone pass the truth, and skip what needs names" {
    run judge_filtered longjmp '{frames: [.frames[] | select(.inlined | not) | {address}]}'
    assert_success
    assert_output $'truth pass\ngolden skip the profiler gives no names, which the golden has'
}

@test "a profiler without inlined frames skips their check; one that drops them fails it" {
    run judge_filtered inline_headers '.frames |= map(select(.inlined | not) | del(.inlined))'
    assert_success
    assert_line 'truth skip the profiler gives no inlined frames'
    run judge_filtered inline_headers '.frames |= map(select(.inlined | not))'
    assert_failure 1
}

@test "a caller's address may be one less, but not two" {
    # shellcheck disable=SC2016 # for jq
    local less='def number: ltrimstr("0x") | explode
                    | reduce .[] as $c (0; . * 16 + $c - (if $c > 57 then 87 else 48 end));
                .frames[1:] |= map(.address |= number - $by)'
    run judge_filtered longjmp --argjson by 1 "$less"
    assert_all_pass
    run judge_filtered longjmp --argjson by 2 "$less"
    assert_failure 1
    assert_output --partial 'a frame that is not on the stack'
}

@test "spelling does not count: mangling, clones, offsets, parameters" {
    run judge_filtered exceptions '.frames[] |= (.function = (.symbol // "??") + ".isra.0+0x1f")'
    assert_all_pass
    run judge_filtered exceptions '.frames[].function |= ((. // "") | sub("\\(.*"; ""))'
    assert_all_pass
    run judge_filtered exceptions '.frames[0].function = "shapes::other()"'
    assert_failure 1
}

@test "a crash, a hang or nonsense fails that case, and the run goes on" {
    run judge crash longjmp --profiler-cmd 'sh -c "kill -SEGV \$\$" {}'
    assert_failure 1
    assert_equal "$(grep -c '^truth fail sh was killed by signal 11' <<<"$output")" 2
    run judge crash --profiler-cmd 'sh -c "sleep 60" {}' --profiler-timeout 1
    assert_failure 1
    assert_output 'truth fail sh timed out after 1 s'
    run judge crash --profiler-cmd 'echo {}'
    assert_failure 1
    assert_output --partial 'is not a JSON object'
}

@test "a bad choice of profiler is bad usage" {
    run -2 plumbline check --profiler gprof
    assert_output --partial 'there is no profiler gprof; there are: addr2line'
    run -2 plumbline check --perf ./absent
    assert_output --partial 'there is no program ./absent'
    run -2 plumbline check --perf sh --profiler elfutils
    run -2 plumbline check --profiler-cmd true
}

@test "perf's stacks and inlined frames are read, through the build that --perf names" {
    require perf
    printf '#!/bin/sh\ntouch %q/used\nexec perf "$@"\n' "$PWD" >own-perf
    chmod +x own-perf
    run judge inline_headers --perf ./own-perf
    assert_all_pass
    assert [ -e used ]
}

@test "perf's histograms are judged, and it skips jump sources" {
    require perf objdump
    run judge asm_counts --profiler perf
    assert_success
    assert_line --index 0 'truth pass'
    assert_line --index 1 'golden pass'
    assert_line --index 2 --partial 'truth skip'
}

@test "data that perf lists among the code is no instruction of a histogram" {
    require perf "$(triplet arm)-objdump"
    ARCH=arm run -0 judge mixed_modes --profiler perf
    assert_line "golden pass"
}

@test "perf skips another architecture's stacks" {
    require perf s390x-linux-gnu-gcc
    ARCH=s390x run judge longjmp --profiler perf
    assert_success
    assert_line 'truth skip this perf unwinds only the architecture that it is built for'
}

@test "elfutils unwinds either byte order and word size" {
    require s390x-linux-gnu-gcc i686-linux-gnu-gcc
    ARCH=s390x,i686 run judge longjmp --profiler elfutils
    assert_success
    assert_equal "$(grep -c '^truth pass' <<<"$output")" 2
}

@test "libdwfl refuses a file that is not a recording" {
    echo 'int main(void) { return 0; }' | compile "$(uname -m)" -x c - -o program
    plumbline record --probe main -o good.data -- ./program
    cp good.data.truth bad.data.truth
    head -c 60 good.data >bad.data
    run -2 plumbline libdwfl -i bad.data
    assert_output --partial 'bad.data: not a recording with stacks'
}

@test "each symbolizer's inlined frames are read" {
    for tool in llvm-symbolizer addr2line eu-addr2line; do
        require "$tool"
        run judge inline_headers --profiler "$tool"
        assert_all_pass
    done
    run judge aliases --profiler llvm-symbolizer
    assert_all_pass
}

@test "a caller that eu-addr2line names only in a remark is its real function" {
    require eu-addr2line
    run judge instrumented --profiler eu-addr2line
    assert_line --regexp '^truth (pass|fail [0-9]+ of [0-9]+ addresses have wrong frames)'
}

@test "--valgrind fails a profiler for a leak, and only for that" {
    require valgrind
    cat >replay.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    char *line = malloc(1 << 16);
    FILE *answer = fopen(argv[1], "r");
    while (fgets(line, 1 << 16, answer))
        fputs(line, stdout);
    if (argc == 3)
        free(line);
    line = NULL;
    return fclose(answer);
}
END
    compile "$(uname -m)" replay.c -o replay
    judge longjmp --keep
    jq -c 'del(.time)' "$(jq -rs '.[0].folder' results.json)/backtrace.answer" >answer
    run judge longjmp --valgrind --profiler-cmd './replay answer {}'
    assert_all_pass
    run judge longjmp --valgrind --profiler-cmd './replay answer {} leak'
    assert_failure 1
    assert_output --partial 'truth fail memcheck: 65,536 bytes in 1 blocks are definitely lost'
}

@test "--bisect tells bad from untestable, and stops on bad usage" {
    run -0 judge crash --bisect
    run -1 judge crash --bisect --profiler-cmd 'false {}'
    run -125 judge crash --bisect --profiler-cmd './not-built {}'
    run -125 judge crash --bisect --shard 9/9
    run -128 judge no-such-fixture --bisect
}

@test "every mutant still applies to the engine" {
    run -0 "$PLUMBLINE_ROOT/ci/mutants/run" --dry-run
    ((${output%% *} >= 20))
}

@test "perf's label of inlined on the real getaddrinfo fails the golden" {
    require perf
    run plumbline check inet_pton --profiler perf --arch x86_64 --cc gcc --flags=-O2 \
        --work "$BATS_TEST_TMPDIR/work"
    [[ $output != *'golden/backtrace.txt is for'* ]] || skip "the golden is for another libc"
    assert_failure 1
    assert_line --regexp '__GI_getaddrinfo +! +__GI_getaddrinfo \(inlined\)'
}

@test "--symbolizer-cmd judges any program that answers as addr2line does" {
    require addr2line
    run judge inline_headers --symbolizer-cmd addr2line
    assert_all_pass
    printf '#!/bin/sh\naddr2line "$@" | sed "s/:[0-9]*\\( .*\\)*$/:1/"\n' >line-one
    chmod +x line-one
    run judge inline_headers --symbolizer-cmd ./line-one
    assert_failure 1
    run -125 judge inline_headers --bisect --symbolizer-cmd ./not-built
}

@test "perf of the other byte order reads a recording's event name, with no warning" {
    require perf
    local perf
    echo 'int main(void) { return 0; }' | compile s390x -x c - -o program
    plumbline record --probe main -o big-endian.data -- ./program
    for perf in perf "${PLUMBLINE_DEPS:-$PLUMBLINE_ROOT/build/deps}"/perf-[0-9]*/perf; do
        command -v "$perf" >/dev/null || continue
        run -0 "$perf" evlist -i big-endian.data
        assert_output probe:main
    done
}

@test "a perf for another architecture runs under QEMU, and unwinds its own" {
    local perf=${PLUMBLINE_DEPS:-$PLUMBLINE_ROOT/build/deps}/perf-s390x/root/usr/bin/perf
    [[ -x $perf ]] || skip "suites/peers.sh perf-s390x has not been run"
    ARCH=s390x run judge longjmp --perf "$perf"
    assert_all_pass
}

@test "perf 7.3 is asked about every architecture" {
    local perf=${PLUMBLINE_DEPS:-$PLUMBLINE_ROOT/build/deps}/perf-7.3/perf
    [[ -x $perf ]] || skip "suites/peers.sh perf-7.3 has not been run"
    ARCH=s390x,aarch64 run judge longjmp --perf "$perf"
    assert_equal "$(grep -c '^truth pass' <<<"$output")" 2
}
