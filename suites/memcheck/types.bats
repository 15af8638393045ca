#!/usr/bin/env bats
load ../helpers/plumbline

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cat >main.c <<'END'
struct link { struct link *next; };
struct task { long id; struct link run; int slots[4]; } task = {.run = {&task.run}};
struct other { long id; struct link link; } other;
__attribute__((noipa)) long sum(struct link *link, int count)
{
    long total = 0;
    for (; count--; link = link->next)
        total += ((long *)link)[-1] + task.slots[count];
    return total;
}
void _start(void) { sum(&task.run, 3); __builtin_trap(); }
END
    compile x86_64 -O2 -nostdlib -static main.c -o app
    plumbline record --memory -o perf.data -- ./app 2>/dev/null
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "types on a recording" {
    assert_clean_memory 0 types --skid
}

@test "types on a binary" {
    assert_clean_memory 0 types -e app --json task missing
}

@test "types --explain" {
    assert_clean_memory 0 types -e app --explain "$(nm app | awk '$3 == "sum" { print $1 }')"
}

@test "types with an address that no sample has" {
    assert_clean_memory 2 types --explain 1
}
