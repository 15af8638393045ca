#include "engine/perfdata/clock.h"

#include "engine/perfdata/declarations.h"

#include <fcntl.h>
#include <sys/stat.h>

struct cycle_clock pl_cycle_clock_read(struct cursor body)
{
    struct cycle_clock clock = {.mask = UINT64_MAX};

    clock.shift = cursor_u64(&body);
    clock.multiplier = cursor_u64(&body);
    clock.zero = cursor_u64(&body);
    if (body.failed || clock.shift >= 64)
        return (struct cycle_clock){0};

    /* Before Linux 5.10, the record ended here. */
    uint64_t base = cursor_u64(&body), mask = cursor_u64(&body);
    bool has_zero = cursor_u8(&body), is_short = cursor_u8(&body);
    if (!body.failed && !has_zero)
        return (struct cycle_clock){0};
    if (is_short) {
        clock.base = base;
        clock.mask = mask;
    }
    return clock;
}

uint64_t pl_time_of_cycles(const struct cycle_clock *clock, uint64_t cycles)
{
    cycles = clock->base + ((cycles - clock->base) & clock->mask);

    uint64_t high = cycles >> clock->shift, low = cycles - (high << clock->shift);
    return clock->zero + high * clock->multiplier + (low * clock->multiplier >> clock->shift);
}

/* The feature has a version, a clock's id, and one moment by the wall clock and by that clock. */
int64_t pl_stated_time_of_day(const struct perf_file *file, uint64_t time)
{
    GBytes *feature = file->features[PERF_FEATURE_CLOCK_DATA];

    if (!feature)
        return 0;
    struct cursor data =
        cursor_over(g_bytes_get_data(feature, NULL), g_bytes_get_size(feature), file->big_endian);
    cursor_u64(&data);
    uint64_t wall = cursor_u64(&data), own = cursor_u64(&data);
    return data.failed ? 0 : (int64_t)(wall - own + time);
}

/* perf's clock counts from boot, which gives a time that is too late if the machine has restarted
 * since. The file was created before its first record, which does if it has been copied. */
int64_t pl_estimated_time_of_day(const struct perf_file *file, uint64_t time, uint64_t first_time)
{
    uint64_t booted = 1000 * (g_get_real_time() - g_get_monotonic_time());
    struct statx status;

    if (statx(AT_FDCWD, file->name, 0, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME))
        return (int64_t)(booted + time);

    uint64_t created = status.stx_btime.tv_sec * UINT64_C(1000000000) + status.stx_btime.tv_nsec;
    return MIN((int64_t)(booted + time), (int64_t)(created - first_time + time));
}
