/* LLVM's XRay: the instrumentation map of an image, and the logs of its basic mode. */
#ifndef PLUMBLINE_XRAY_PUBLIC_H
#define PLUMBLINE_XRAY_PUBLIC_H

#include "engine/plumbline.h"

#pragma GCC visibility push(default)

/* Numbered as in the map, which may hold later kinds too. */
enum pl_sled_kind {
    PL_SLED_ENTRY,
    PL_SLED_EXIT,
    PL_SLED_TAIL,
    PL_SLED_ENTRY_WITH_ARGUMENT,
    PL_SLED_CUSTOM_EVENT,
    PL_SLED_TYPED_EVENT,
};

/* Such as "entry"; "unknown" for a later kind. */
const char *pl_sled_kind_name(enum pl_sled_kind kind);

/* Instructions that the runtime may replace with a call. */
struct pl_sled {
    uint64_t address;
    enum pl_sled_kind kind;
};

struct pl_xray_function {
    uint32_t id;      /* as the runtime counts them, from 1 */
    uint64_t address; /* the function's own, which need not be a sled's */
    bool always_instrumented;
    size_t sled_count;
    const struct pl_sled *sleds;
};

struct pl_xray_map {
    size_t count;                             /* 0 if the image is not instrumented */
    const struct pl_xray_function *functions; /* in order of id */
};

/* Lives as long as the image. NULL if the map is damaged. */
const struct pl_xray_map *pl_image_xray(struct pl_image *image, struct pl_error *error);

/* The sled that starts at an address, or NULL. */
const struct pl_sled *pl_image_sled_at(struct pl_image *image, uint64_t address);

struct pl_xray_log;

/* One call. Times are in ticks of the log's clock. A tail call ends its caller. */
struct pl_xray_call {
    uint32_t id; /* of the function */
    uint32_t pid, tid;
    uint64_t start, ticks;
    uint64_t self_ticks; /* less the logged calls that it made */
    bool is_recursive;   /* it runs inside another call of the same function */
    /* Its exit was not logged. It is taken to end with its caller, or with its thread's log. */
    bool is_unfinished;
};

struct pl_xray_log *pl_xray_log_open(const char *path, struct pl_error *error);
void pl_xray_log_close(struct pl_xray_log *log);

/* Ticks in a second; 0 if the runtime could not tell. */
uint64_t pl_xray_log_frequency(const struct pl_xray_log *log);

/* The time of the earliest record. */
uint64_t pl_xray_log_start(const struct pl_xray_log *log);

/* The next call to end in the file, which lasts until the next; NULL after the last. */
const struct pl_xray_call *pl_xray_log_next(struct pl_xray_log *log);

#pragma GCC visibility pop

#endif
