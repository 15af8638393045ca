# shellcheck shell=bash
# Recordings whose every sample is known, for script and report. Load plumbline and recordings first.

# A program whose functions lie where made-up samples can name them: main at 0x10000, then left,
# right, leaf and one with a hostile name, each 0x100 further on. Its code is at offset 0x1000.
make_functions() {
    local name
    for name in main left right leaf hostile; do
        printf '.globl %s\n.type %s, @function\n%s: nop\n.fill 0xff\n.size %s, 0x100\n' \
            $name $name $name $name
    done >app.s
    compile x86_64 -nostdlib -static app.s -o app \
        -Wl,-e,main,-Ttext=0x10000,--build-id=none
    "$(triplet x86_64)-objcopy" --redefine-sym "hostile=$HOSTILE_NAME" app
}

HOSTILE_NAME=$'</text>]]><script>document.title="pwned"</script>&;\e[31m\n\xff\'%s'

# Makes perf.data, with ten samples of cycles:u and one of faults. Each line's frames are innermost
# first:
#
#     app, pid 10:           4 leaf left main     2 leaf right main     1 left main
#                            1 leaf left left left main
#     worker, pid 20, tid 21: 1 right main        1 in anonymous memory, from main
#     faults:                1 main
make_known_recording() {
    make_functions
    make_recording perf.data <<END
event cycles:u
event faults
at 2000000000
as 10 10
exec app
mmap 0x10000 0x1000 0x1000 $PWD/app
repeat 4 user 0x10304 -512 0x10304 0x10110 0x10020
repeat 2 user 0x10308 -512 0x10308 0x10210 0x10030
at 3000000000
user 0x10101 -512 0x10101 0x10020
user 0x10304 -512 0x10304 0x10110 0x10120 0x10120 0x10020
as 20 21
exec worker
mmap 0x10000 0x1000 0x1000 $PWD/app
mmap 0x70000 0x1000 0 //anon
at 4500000000
user 0x10201 -512 0x10201 0x10030
user 0x70010 -512 0x70010 0x10040
of 1
user 0x10001 -512 0x10001
END
}

# Makes hostile.data, with a sample in the function with the hostile name, called from main.
make_hostile_recording() {
    make_functions
    make_recording hostile.data <<END
event <e>&
exec </title>;&
mmap 0x10000 0x1000 0x1000 $PWD/app
repeat 3 user 0x10400 -512 0x10400 0x10020
user 0x10300 -512 0x10300 0x10020
END
}

# Makes touch.data, from a program with inlined code that loads from two members of a struct.
# The arguments are options of `plumbline record`.
make_touching_recording() {
    cat >touch.c <<'END'
struct pair {
    volatile long near;
    char gap[120];
    volatile long far;
} pair;

static inline __attribute__((always_inline)) long inner(struct pair *p)
{
    return p->far;
}

__attribute__((noipa)) long outer(struct pair *p)
{
    long sum = inner(p);
    return sum + p->near;
}

void _start(void)
{
    for (int i = 0; i < 3; i++)
        outer(&pair);
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
END
    compile x86_64 -O1 -nostdlib -static touch.c -o touch
    plumbline record "$@" -o touch.data -- ./touch 2>/dev/null
}
