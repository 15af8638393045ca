/* Runs a wide sweep of libc, and of what compilers emit, for the lifter to be checked on. */
#include <complex.h>
#include <fnmatch.h>
#include <math.h>
#include <netdb.h>
#include <pthread.h>
#include <regex.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

static volatile uint64_t sink;
static volatile double real_sink;
static __thread long per_thread[4];

static int compare(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

// NOLINTBEGIN(bugprone-suspicious-string-compare)
static void strings(void)
{
    static char a[10000], b[10000];
    static wchar_t wide[600];

    for (size_t size = 1; size < 9000; size += size / 2 + 1) {
        char *from = a + size % 13, *to = b + size % 7;
        memset(from, 'a' + (int)(size % 20), size);
        from[size] = '\0';
        memcpy(to, from, size + 1);
        memmove(to + 3, to, size + 1);
        sink += memcmp(from, to, size) + (memchr(from, 'z', size) != NULL);
        if (size > 500)
            continue;
        sink += strlen(from) + strnlen(to, size) + strcmp(from, to) + strncmp(from, to, size) +
                strcasecmp(from, to) + strspn(from, "abc") + strcspn(from, "xyz") +
                (strchr(from, 'q') != NULL) + (strrchr(from, 'b') != NULL) +
                (strstr(to, from) != NULL) + strlen(stpncpy(to, from, size + 9));
        sink += mbstowcs(wide, from, 600) + wcslen(wide) + wcstombs(to, wide, 600);
    }
}
// NOLINTEND(bugprone-suspicious-string-compare)

static void text(void)
{
    char line[400];
    regex_t pattern;
    regmatch_t groups[3];
    struct addrinfo *address;
    struct tm calendar;
    time_t moment = 1700000000;

    for (int i = -3; i < 9; i++) {
        snprintf(line, sizeof(line), "%g %5d %#llx %-9s %Le %c %a %.20f", i * 1e9 / 7, i * 977,
                 (long long)i * 0x123456789, "word", (long double)i / 3, 'a' + i, i / 9.0, i / 7.0);
        char *rest;
        real_sink += strtod(line, &rest) + strtof(line, NULL) + (double)strtold(line, NULL);
        sink += strtoll(rest, NULL, 0) + fnmatch("*[a-w]or?*", line, 0);
    }
    if (regcomp(&pattern, "([a-z]+) +([0-9.]+)e", REG_EXTENDED | REG_ICASE) == 0) {
        sink += regexec(&pattern, line, 3, groups, 0);
        regfree(&pattern);
    }
    sink += strftime(line, sizeof(line), "%c %j %U", gmtime_r(&moment, &calendar));
    sink += mktime(&calendar);
    if (getaddrinfo("::1", "80", NULL, &address) == 0)
        freeaddrinfo(address);
}

static void containers(void)
{
    static int numbers[300];
    void *blocks[40], *tree = NULL;

    for (int i = 0; i < 300; i++) {
        numbers[i] = (int)(random() % 1000) - 500;
        sink += tsearch(&numbers[i], &tree, compare) != NULL;
    }
    for (int i = 0; i < 300; i++)
        tdelete(&numbers[i], &tree, compare);
    qsort(numbers, 300, sizeof(*numbers), compare);
    for (size_t i = 0; i < 40; i++)
        blocks[i] = i % 2 ? calloc(i * i + 1, 90) : realloc(malloc(i + 1), i * 500 + 1);
    for (size_t i = 0; i < 40; i++)
        free(blocks[i * 7 % 40]);
}

static void mathematics(void)
{
    for (int i = -4; i < 12; i++) {
        double x = i * 0.37 + real_sink * 1e-300;
        real_sink += sin(x) + tan(x) + exp(x) + log(fabs(x) + 1) + pow(1.5, x) + atan2(x, 2) +
                     cbrt(x) + fmod(x, 0.3) + erf(x) + floor(x) + sinf((float)x) + (double)expl(x) +
                     cabs(cexp(x + x * I)) + (double)lround(x * 99);
    }
}

#define INTEGERS(type)                                                                             \
    static __attribute__((noinline)) void integers_##type(type seed)                               \
    {                                                                                              \
        static type values[64];                                                                    \
        static _Atomic type shared;                                                                \
        for (int i = 0; i < 64; i++)                                                               \
            values[i] = (type)((uint64_t)values[63 - i] * 3 + (uint64_t)seed * i);                 \
        for (int i = 1; i < 64; i += 5) {                                                          \
            type a = values[i], b = values[(sink + i) % 64] | 1, expected = a;                     \
            sink += (a < b ? a : b) + a / (b < 2 ? 3 : b) + a % 7 + (a >> i % 7) +                 \
                    ((uint64_t)a << i) + (a & ~b) + (a >= 9) + __builtin_popcountll(a) +           \
                    __builtin_clzll(b) + __builtin_bswap32(a) + (uint64_t)a * b;                   \
            sink += atomic_fetch_add(&shared, a) + atomic_fetch_or(&shared, b) +                   \
                    atomic_exchange(&shared, a) +                                                  \
                    atomic_compare_exchange_strong(&shared, &expected, b);                         \
            real_sink += (double)a + (float)b;                                                     \
        }                                                                                          \
    }

INTEGERS(int8_t)
INTEGERS(uint8_t)
INTEGERS(int16_t)
INTEGERS(uint16_t)
INTEGERS(int32_t)
INTEGERS(uint32_t)
INTEGERS(int64_t)
INTEGERS(uint64_t)

struct record {
    unsigned small : 3;
    signed middle : 11;
    unsigned large : 17;
    short shorts[9];
    long longs[11];
};

static __attribute__((noinline)) struct record shuffle(struct record record, int step)
{
    char scratch[step + 9];

    memset(scratch, step, sizeof(scratch));
    // clang-format off
    switch (step) {
    case 0: record.small++; break;
    case 1: record.middle -= 77; break;
    case 2: record.large ^= record.middle; break;
    case 3: record.shorts[record.small] = (short)record.middle; break;
    case 4: record.longs[record.small] += record.shorts[1]; break;
    case 5: per_thread[record.small % 4] += scratch[record.small]; break;
    case 7: record.longs[3] = per_thread[1]; break;
    default: record.small = 1; break;
    }
    // clang-format on
    return record;
}

static sigjmp_buf landing;

static void on_signal(int signal)
{
    if (signal == SIGUSR2)
        siglongjmp(landing, 1);
}

static void *work(void *argument)
{
    struct record record = {0};

    for (int step = 0; step < 20; step++)
        record = shuffle(record, (step + (int)(sink & 1)) % 10);
    sink += record.longs[3];
    return argument;
}

int main(void)
{
    pthread_t thread;

    strings();
    text();
    containers();
    mathematics();
    integers_int8_t(-7);
    integers_uint8_t(201);
    integers_int16_t(-3001);
    integers_uint16_t(50001);
    integers_int32_t(-70001);
    integers_uint32_t(0xc0000123);
    integers_int64_t(-0x123456789);
    integers_uint64_t(0xfedcba9876543211);
    if (pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    raise(SIGUSR1);
    if (!sigsetjmp(landing, 1))
        raise(SIGUSR2);
    return 0;
}
