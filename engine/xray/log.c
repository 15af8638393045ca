/*
 * Pairs the entries and exits of a basic-mode log. The header and each record take 32 bytes, as in
 * compiler-rt's xray/xray_records.h. Threads write in blocks, each in its own order of time.
 */
#include "engine/xray/log.h"

#include "engine/base/cursor.h"
#include "engine/base/log.h"
#include "engine/base/mapped_file.h"

enum {
    RECORD_SIZE = 32,
    LAST_VERSION = 3, /* the first with pids */
    MODE_BASIC = 0,
    MODE_FLIGHT_RECORDER = 1,
    RECORD_FUNCTION = 0,
    RECORD_ARGUMENT = 1,
};

struct xray_record {
    uint16_t type;
    uint8_t kind; /* an enum pl_sled_kind */
    uint32_t id, tid, pid;
    uint64_t time;
};

struct open_call {
    uint32_t id;
    uint64_t start, callee_ticks;
};

struct xray_thread {
    uint32_t pid, tid;
    uint64_t now;
    GArray *calls;      /* struct open_call, outermost first */
    GHashTable *depths; /* how many of those each function has */
};

struct pl_xray_log {
    char *path;
    GBytes *contents;
    struct cursor records;
    uint16_t version;
    uint64_t frequency, start;
    uint32_t last_ids[PL_XRAY_OBJECT_COUNT];

    GPtrArray *threads;
    GHashTable *threads_by_id;
    struct xray_thread *leaving; /* it has met an exit of leaving_id, and not yet ended that call */
    uint32_t leaving_id;
    unsigned ended_threads;
    size_t stray_exits;
    struct pl_xray_call call;
};

static struct xray_record read_record(struct cursor *records, unsigned version)
{
    struct cursor bytes = cursor_split(records, RECORD_SIZE);
    struct xray_record record;

    record.type = cursor_u16(&bytes);
    cursor_u8(&bytes); /* the processor */
    record.kind = cursor_u8(&bytes);
    record.id = cursor_u32(&bytes);
    record.time = cursor_u64(&bytes);
    record.tid = cursor_u32(&bytes);
    record.pid = version >= LAST_VERSION ? cursor_u32(&bytes) : 0;
    return record;
}

static bool read_header(struct pl_xray_log *log, struct pl_error *error)
{
    struct cursor *file = &log->records;

    /* A version is a small number, which tells the byte order. */
    file->big_endian = cursor_left(file) && file->at[0] == 0;
    struct cursor header = cursor_split(file, RECORD_SIZE);
    log->version = cursor_u16(&header);
    uint16_t mode = cursor_u16(&header);
    cursor_u32(&header);
    log->frequency = cursor_u64(&header);
    if (header.failed || !log->version || log->version > UINT8_MAX || mode > MODE_FLIGHT_RECORDER)
        return pl_fail(error, "%s: not an XRay log", log->path);
    if (mode != MODE_BASIC)
        return pl_fail(error, "%s: a flight recorder's log; only xray_mode=xray-basic is supported",
                       log->path);
    return log->version <= LAST_VERSION ||
           pl_fail(error, "%s: version %u of XRay's log is not supported", log->path, log->version);
}

static bool check_records(struct pl_xray_log *log, struct pl_error *error)
{
    size_t spare = cursor_left(&log->records) % RECORD_SIZE, offset = RECORD_SIZE;

    log->records.end -= spare;
    log->start = UINT64_MAX;
    for (struct cursor rest = log->records; cursor_left(&rest); offset += RECORD_SIZE) {
        struct xray_record record = read_record(&rest, log->version);
        if (record.type == RECORD_ARGUMENT)
            continue;
        if (record.type != RECORD_FUNCTION || record.kind > PL_SLED_ENTRY_WITH_ARGUMENT)
            return pl_fail(error, "%s: the record at byte %zu is damaged", log->path, offset);
        log->start = MIN(log->start, record.time);

        uint32_t *last_id = &log->last_ids[PL_XRAY_OBJECT(record.id)];
        *last_id = MAX(*last_id, PL_XRAY_FUNCTION(record.id));
    }
    if (spare)
        pl_warn("%s: the log is cut short at byte %zu; using what comes before", log->path, offset);
    return true;
}

static void thread_free(void *data)
{
    struct xray_thread *thread = data;

    g_array_unref(thread->calls);
    g_hash_table_unref(thread->depths);
    g_free(thread);
}

static guint thread_hash(const void *key)
{
    const struct xray_thread *thread = key;
    return thread->tid * 0x9e3779b1U + thread->pid;
}

static gboolean thread_equal(const void *left, const void *right)
{
    const struct xray_thread *a = left, *b = right;
    return a->pid == b->pid && a->tid == b->tid;
}

struct pl_xray_log *pl_xray_log_read(const char *path, GBytes *contents, struct pl_error *error)
{
    struct pl_xray_log *log = g_new(struct pl_xray_log, 1);

    *log = (struct pl_xray_log){
        .path = g_strdup(path),
        .contents = g_bytes_ref(contents),
        .records = cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents), false),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .threads_by_id = g_hash_table_new(thread_hash, thread_equal),
    };
    if (read_header(log, error) && check_records(log, error))
        return log;
    pl_xray_log_close(log);
    return NULL;
}

struct pl_xray_log *pl_xray_log_open(const char *path, struct pl_error *error)
{
    g_autoptr(GBytes) contents = pl_map_file(path, error);
    return contents ? pl_xray_log_read(path, contents, error) : NULL;
}

void pl_xray_log_close(struct pl_xray_log *log)
{
    if (!log)
        return;
    g_hash_table_unref(log->threads_by_id);
    g_ptr_array_unref(log->threads);
    g_bytes_unref(log->contents);
    g_free(log->path);
    g_free(log);
}

uint64_t pl_xray_log_frequency(const struct pl_xray_log *log)
{
    return log->frequency;
}

uint64_t pl_xray_log_start(const struct pl_xray_log *log)
{
    return log->start;
}

uint32_t pl_xray_log_last_function(const struct pl_xray_log *log, unsigned object)
{
    return object < PL_XRAY_OBJECT_COUNT ? log->last_ids[object] : 0;
}

static struct xray_thread *thread_of(struct pl_xray_log *log, const struct xray_record *record)
{
    struct xray_thread key = {.pid = record->pid, .tid = record->tid};
    struct xray_thread *thread = g_hash_table_lookup(log->threads_by_id, &key);

    if (thread)
        return thread;
    key.calls = g_array_new(FALSE, FALSE, sizeof(struct open_call));
    key.depths = g_hash_table_new(NULL, NULL);
    thread = g_memdup2(&key, sizeof(key));
    g_ptr_array_add(log->threads, thread);
    g_hash_table_add(log->threads_by_id, thread);
    return thread;
}

static size_t depth_of(const struct xray_thread *thread, uint32_t id)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(thread->depths, GUINT_TO_POINTER(id)));
}

static void set_depth(struct xray_thread *thread, uint32_t id, size_t depth)
{
    g_hash_table_insert(thread->depths, GUINT_TO_POINTER(id), GSIZE_TO_POINTER(depth));
}

static void follow(struct pl_xray_log *log, const struct xray_record *record)
{
    struct xray_thread *thread = thread_of(log, record);
    size_t depth = depth_of(thread, record->id);

    /* A thread that changes processor may find the counter a little behind. */
    thread->now = MAX(thread->now, record->time);
    if (record->kind == PL_SLED_ENTRY || record->kind == PL_SLED_ENTRY_WITH_ARGUMENT) {
        struct open_call call = {record->id, thread->now, 0};
        g_array_append_val(thread->calls, call);
        set_depth(thread, record->id, depth + 1);
    } else if (depth) {
        log->leaving = thread;
        log->leaving_id = record->id;
    } else {
        log->stray_exits++;
    }
}

static const struct pl_xray_call *end_innermost(struct pl_xray_log *log, struct xray_thread *thread)
{
    GArray *calls = thread->calls;
    struct open_call open = g_array_index(calls, struct open_call, calls->len - 1);
    uint64_t ticks = thread->now - open.start;
    size_t depth = depth_of(thread, open.id) - 1;
    bool is_logged = log->leaving && log->leaving_id == open.id;

    g_array_set_size(calls, calls->len - 1);
    set_depth(thread, open.id, depth);
    if (calls->len)
        g_array_index(calls, struct open_call, calls->len - 1).callee_ticks += ticks;
    if (is_logged)
        log->leaving = NULL;
    log->call = (struct pl_xray_call){.id = open.id,
                                      .pid = thread->pid,
                                      .tid = thread->tid,
                                      .start = open.start,
                                      .ticks = ticks,
                                      .self_ticks = ticks - open.callee_ticks,
                                      .is_recursive = depth > 0,
                                      .is_unfinished = !is_logged};
    return &log->call;
}

const struct pl_xray_call *pl_xray_log_next(struct pl_xray_log *log)
{
    while (!log->leaving && cursor_left(&log->records)) {
        struct xray_record record = read_record(&log->records, log->version);
        if (record.type == RECORD_FUNCTION)
            follow(log, &record);
    }
    if (log->leaving)
        return end_innermost(log, log->leaving);
    for (; log->ended_threads < log->threads->len; log->ended_threads++) {
        struct xray_thread *thread = log->threads->pdata[log->ended_threads];
        if (thread->calls->len)
            return end_innermost(log, thread);
    }
    if (log->stray_exits)
        pl_warn("%s: left out %zu exit%s whose entry was not logged", log->path, log->stray_exits,
                log->stray_exits == 1 ? "" : "s");
    log->stray_exits = 0;
    return NULL;
}
