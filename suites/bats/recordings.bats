#!/usr/bin/env bats
# Recordings that perf itself wrote: public ones from other machines, and fresh ones.

load ../helpers/plumbline
load ../helpers/recordings

setup_file() {
    cat >"$BATS_FILE_TMPDIR/busy.c" <<'END'
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 20];

__attribute__((noinline)) void spin(void)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

__attribute__((noinline)) void *work(void *unused)
{
    int zeros = open("/dev/zero", O_RDONLY);
    struct timespec now;

    do {
        spin();
        for (int i = 0; i < 1000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (read(zeros, buffer, sizeof(buffer)) > 0 && now.tv_nsec < 40000000);
    return unused;
}

/* Works in two threads, and in a child both before and after it execs. */
int main(int count, char **words)
{
    pthread_t thread;

    if (count > 1)
        return work(0) != 0;
    if (fork() == 0)
        execl(words[0], words[0], "again", work(0));
    pthread_create(&thread, 0, work, 0);
    work(0);
    return pthread_join(thread, 0) + (wait(0) < 0);
}
END
    gcc -g -O1 -fno-omit-frame-pointer -pthread -o "$BATS_FILE_TMPDIR/busy" "$BATS_FILE_TMPDIR/busy.c"
}

setup() {
    enter_test_folder
    busy=$BATS_FILE_TMPDIR/busy
    samples=$PLUMBLINE_ROOT/../shared/samples/perf
}

require_samples() {
    [[ -d $samples ]] || skip "the public sample recordings are not here"
}

# record PERF-OPTION...
record() {
    require_perf
    perf record -q --no-bpf-event -e cpu-clock "$@" -- "$busy"
}

# A line for each sample: its thread, time, period, event, address, symbol and file. perf gives a
# PLT stub to the symbol before it, and prefers other aliases, so only our own functions and the
# kernel's are named.
keep_comparable() {
    awk '$8 != "([kernel.kallsyms])" && $7 != "spin" && $7 != "work" { $7 = "-" } { $1 = $1; print }'
}

# assert_same_as_perf RECORDING
assert_same_as_perf() {
    perf script -i - -G --ns -F comm,tid,time,period,event,ip,sym,dso <"$1" 2>/dev/null >perf.txt ||
        perf script -i "$1" -G --ns -F comm,tid,time,period,event,ip,sym,dso >perf.txt
    awk '{ sub(/\./, "", $3); sub(/^0+/, "", $3); print }' perf.txt | keep_comparable >expected
    plumbline script --json --no-inline -i "$1" | sed -E 's/"time": ([0-9]+)/"time": "\1"/' | jq -r '
        "\(.comm) \(.tid) \(.time): \(.period) \(.event): "
        + (.frames[0] | "\(.address[2:]) \(.symbol // "[unknown]") (\(.dso // "[unknown]"))")' |
        keep_comparable >actual
    grep -q ' spin ' expected
    diff expected actual
}

@test "each public recording has as many samples as perf counts, from a file and from a pipe" {
    require_samples
    local name count
    while read -r name count; do
        assert_equal "$name $(plumbline script --json -i "$samples/$name" | wc -l)" "$name $count"
        assert_equal "$name $(plumbline script --json -i - < <(cat "$samples/$name") | wc -l)" "$name $count"
    done < <(tail -n +2 "$samples/counts.tsv")
}

@test "public recordings give the threads, events and files that perf gives" {
    require_samples
    require perf
    local name
    for name in armv7.perf_3.14-3.8 callgraph-3.8 group_desc-4.14 i686-3.4 lost_samples-4.4 remmap-3.2; do
        perf script -f -i "$samples/$name.data" -G -F tid,period,event,ip,dso 2>/dev/null |
            awk '{ $1 = $1; print }' >expected
        plumbline script --json -i "$samples/$name.data" 2>/dev/null | jq -r '"\(.tid) \(.period) \(.event): "
            + (.frames[0] | "\(.address[2:]) (\(.dso // "[unknown]"))")' >actual
        diff expected actual
    done
}

@test "a file: every sample is as perf has it, through threads, fork and exec" {
    record -g -o perf.data
    assert_same_as_perf perf.data
}

@test "a pipe" {
    record -o - >piped.data
    assert_same_as_perf piped.data
    assert_equal "$(plumbline script -i <(cat piped.data) | cksum)" "$(plumbline script -i piped.data | cksum)"
}

@test "zstd" {
    record -z -m 4 -g -o perf.data
    assert_same_as_perf perf.data
}

@test "a folder from --threads, compressed or not" {
    record --threads -o plain.data
    assert_same_as_perf plain.data
    record --threads -z -o packed.data
    assert_same_as_perf packed.data
}

@test "several events, with every field that needs no PMU, and build ids in the mappings" {
    record -e page-faults/period=20/ -d --phys-data --data-page-size --code-page-size -W -R -I \
        --transaction --sample-cpu --buildid-mmap --switch-events -k monotonic -o perf.data
    assert_same_as_perf perf.data
    grep -q page-faults actual
}

@test "a group that is sampled by its leader" {
    require_perf
    perf record -q --no-bpf-event -e '{cpu-clock,task-clock,page-faults}:S' -o perf.data -- "$busy" alone
    assert_same_as_perf perf.data
    grep -q task-clock actual
}

@test "a process that was already running" {
    require_perf
    perf record -q --no-bpf-event -e cpu-clock -o perf.data -p $$ -- "$busy" &
    # shellcheck disable=SC2034
    while kill -0 $! 2>/dev/null; do unused=$((RANDOM * RANDOM)); done
    run -0 --separate-stderr frames_of perf.data
    assert_line --partial "@$(realpath "$BASH")"
}

@test "stacks are unwound from the kernel and from the vdso, with no warning" {
    record --call-graph dwarf -o perf.data
    run -0 --separate-stderr frames_of perf.data
    # shellcheck disable=SC2154 # bats sets it
    assert_equal "$(grep -v "were lost" <<<"$stderr")" "" # as they are on a busy machine
    assert_line --regexp '^[^ ]*@\[vdso\] .* work@.* main@'
    if ((EUID == 0)); then
        assert_line --regexp '^[a-z_][^ ]*@\[kernel.kallsyms\] .*read@[^ ]*libc.* work@.* main@'
    fi
}

@test "the running kernel's vdso serves where the cache has none" {
    record --call-graph dwarf --no-buildid-cache -o listed.data
    record --call-graph dwarf -B --no-buildid-cache -o unlisted.data
    for name in listed unlisted; do
        run -0 frames_of $name.data
        assert_line --regexp '^[^ ]*@\[vdso\] .* work@'
    done
}

@test "a 32-bit process on a 64-bit kernel is unwound, from the kernel too" {
    [[ $(uname -m) == x86_64 ]] || skip "the host is not x86_64"
    compile i686 -O1 -static -pthread -o busy32 "$busy.c"
    ./busy32 alone || skip "the kernel runs no 32-bit programs"
    busy=./busy32 record --call-graph dwarf -o perf.data
    run -0 --separate-stderr frames_of perf.data
    assert_line --regexp '^spin@[^ ]* work@[^ ]* main@'
    if ((EUID == 0)); then
        assert_line --regexp '@\[kernel.kallsyms\] [^ ]*@\[vdso32\].* work@'
    fi
}

@test "a perf record that was killed gives what it had written" {
    require_perf
    # shellcheck disable=SC2016 # the parent of that shell is perf
    run perf record -q --no-bpf-event -e cpu-clock -m 2 -g -o perf.data -- sh -c '"$0"; kill -9 $PPID' "$busy"
    run -0 --separate-stderr frames_of perf.data
    assert_line --regexp '^spin@'
    # shellcheck disable=SC2154 # bats sets it
    [[ $stderr == *"perf.data: the recording is cut short, as when perf record is killed"* ]]
}

@test "memory does not grow with the samples: in rounds, without, compressed or piped" {
    require /usr/bin/time
    local form rounds
    for form in round "as 1 1" "round zstd" "round pipe"; do
        for rounds in 10 100; do
            {
                echo "event e"
                yes "repeat 1000 user 1 $(seq -s ' ' 20)"$'\n'"${form% [zp]*}" | head -n $((2 * rounds))
            } | make_recording perf.data "${form##* }"
            /usr/bin/time -o "peak$rounds" -f %M "$PLUMBLINE" script --max-stack 1 >/dev/null
        done
        (($(<peak100) < $(<peak10) + 8192)) || fail "$form: from $(<peak10) to $(<peak100) KiB"
    done
}
