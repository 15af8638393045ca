/* Relates a recording's times to other clocks. All times are in nanoseconds. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_CLOCK_H
#define PLUMBLINE_ENGINE_PERFDATA_CLOCK_H

#include "engine/perfdata/perf_file.h"

/* How the processor's cycle counter gives perf's own clock. <linux/perf_event.h> has the formula,
 * at cap_user_time_zero. */
struct cycle_clock {
    uint64_t shift, multiplier, zero; /* the multiplier is 0 if the recording does not say */
    uint64_t base, mask;              /* for a counter that is narrower than 64 bits */
};

/* From the body of a TIME_CONV record. */
struct cycle_clock pl_cycle_clock_read(struct cursor body);
uint64_t pl_time_of_cycles(const struct cycle_clock *clock, uint64_t cycles);

/* The time of day, since 1970, if the recording states it, as `perf record -k` does; or else 0. */
int64_t pl_stated_time_of_day(const struct perf_file *file, uint64_t time);

/* The same for a recording that was made on this machine, and whose first record has first_time.
 * It is estimated, and errs towards the past. */
int64_t pl_estimated_time_of_day(const struct perf_file *file, uint64_t time, uint64_t first_time);

#endif
