/* Short functions of every shape of frame. Each has one caller, whose name is its own less the last
 * part, so a backtrace can be judged by its names alone. */
#define APART __attribute__((noinline, used))

static volatile long sink;

APART static long f_bare(long n)
{
    return sink += n;
}

APART static long f_roomy(long n)
{
    volatile long room[200];
    room[n & 127] = n;
    return room[n & 127];
}

APART static long f_keeps_leaf(long n)
{
    return sink ^= n;
}

APART static long f_keeps(long n)
{
    long before = sink;
    return f_keeps_leaf(n) * before + n;
}

APART static long f_late_leaf(long n)
{
    return sink -= n;
}

/* It makes a frame only on the path that calls. */
APART static long f_late(long n)
{
    return n & 1 ? n * sink : f_late_leaf(n) + 1;
}

APART static long f_grows_leaf(volatile char *bytes)
{
    return bytes[0] = 1;
}

APART static long f_grows(long n)
{
    return f_grows_leaf(__builtin_alloca((n & 63) + 1)) + 1;
}

APART static long f(long n)
{
    return f_bare(n) + f_roomy(n) + f_keeps(n) + f_late(n) + f_grows(n);
}

int main(void)
{
    for (long n = 0; n < 1000000; n++)
        sink = f(n);
    return 0;
}
