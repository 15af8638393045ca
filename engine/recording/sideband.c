/* The records that are no samples: they tell of mappings, tasks and losses. */
#include "arch/arch.h"
#include "engine/base/file.h"
#include "engine/recording/recording.h"
#include "engine/space/vdso.h"

#include <sys/sysmacros.h>

enum {
    IDENTITY_SIZE = 24, /* a device and an inode, or a build id */
    BUILD_ID_OFFSET = 4,
    MISC_LOST_TO_FILTER = 1 << 15,
};

static struct task_id read_task(struct cursor *body)
{
    int32_t pid = (int32_t)cursor_u32(body);
    return (struct task_id){pid, (int32_t)cursor_u32(body)};
}

static struct space *space_of(struct pl_recording *recording, struct task_id task)
{
    return pl_tasks_thread(recording->tasks, task)->process->space;
}

/* Jitted code has to take its turn among a process's other changes. */
static void reach(struct pl_recording *recording, struct task_id task, uint64_t time)
{
    pl_jit_reach(recording->jit, task.pid, space_of(recording, task), time);
}

static struct mapping read_range(uint64_t start, uint64_t size)
{
    return (struct mapping){.start = start, .end = start + MIN(size, UINT64_MAX - start)};
}

/* Returns the build id, to be freed. A record has either that or an inode. */
static char *read_identity(struct perf_record *record, struct inode *inode)
{
    struct cursor identity = cursor_split(&record->body, IDENTITY_SIZE);

    cursor_take(&record->body, 2 * sizeof(uint32_t)); /* protection and flags */
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        return identity.failed || !identity.at[0]
                   ? NULL
                   : pl_hex(identity.at + BUILD_ID_OFFSET,
                            MIN(identity.at[0], IDENTITY_SIZE - BUILD_ID_OFFSET));

    unsigned major = cursor_u32(&identity), minor = cursor_u32(&identity);
    inode->device = makedev(major, minor);
    inode->number = cursor_u64(&identity);
    inode->generation = cursor_u64(&identity);
    return NULL;
}

static const char *vdso_name(const struct perf_file *file, const struct mapping *mapping)
{
    const struct pl_arch *machine = file->machine ? pl_arch_by_machine(file->machine) : NULL;
    return machine && machine->word_size == 8 && mapping->start <= UINT32_MAX ? COMPAT_VDSO_NAME
                                                                              : VDSO_NAME;
}

static void map_in_process(struct pl_recording *recording, struct task_id task,
                           struct mapping mapping, const char *name, const char *build_id,
                           struct inode inode)
{
    if (strcmp(name, VDSO_NAME) == 0) {
        name = vdso_name(recording->file, &mapping);
        mapping.offset = 0; /* older kernels give its address */
    }
    if (mapping.executable) {
        mapping.dso = pl_dso_get_file(recording->dsos, name, build_id, inode);
        mapping.dso->mapped_size = mapping.end - mapping.start;
    }
    struct space *space = pl_tasks_map(recording->tasks, task, mapping);
    if (mapping.executable)
        pl_jit_mapped(recording->jit, task.pid, space, &mapping);
}

static void follow_mmap(struct pl_recording *recording, struct perf_record *record)
{
    uint64_t time = pl_perf_record_time(recording->file, record);
    struct cursor *body = &record->body;
    struct task_id task = read_task(body);
    uint64_t start = cursor_u64(body);
    struct mapping mapping = read_range(start, cursor_u64(body));

    mapping.offset = cursor_u64(body);
    mapping.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    struct inode inode = {0};
    g_autofree char *build_id =
        record->type == PERF_RECORD_MMAP2 ? read_identity(record, &inode) : NULL;
    const char *name = cursor_string(body);
    unsigned mode = cpu_mode_of(record->misc);
    if (body->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        pl_kernel_map(recording->kernel, mapping, name, build_id);
        return;
    }
    reach(recording, task, time);
    map_in_process(recording, task, mapping, name, build_id, inode);
}

static void follow_kernel_symbol(struct pl_recording *recording, struct cursor *body)
{
    uint64_t start = cursor_u64(body);
    struct mapping mapping = read_range(start, cursor_u32(body));

    cursor_u16(body); /* its kind */
    mapping.executable = !(cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    const char *name = cursor_string(body);
    if (!body->failed)
        pl_kernel_map_symbol(recording->kernel, mapping, name);
}

static void follow_comm(struct pl_recording *recording, struct perf_record *record)
{
    uint64_t time = pl_perf_record_time(recording->file, record);
    struct task_id task = read_task(&record->body);

    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        pl_tasks_exec(recording->tasks, task);
        space_of(recording, task)->start_time = time;
    }
    pl_tasks_name(recording->tasks, task, cursor_string(&record->body));
}

static void follow_fork_or_exit(struct pl_recording *recording, struct perf_record *record)
{
    uint64_t time = pl_perf_record_time(recording->file, record);
    /* The two pids come first, and then the two tids. */
    struct task_id pids = read_task(&record->body), tids = read_task(&record->body);
    struct task_id task = {pids.pid, tids.pid}, parent = {pids.tid, tids.tid};

    if (record->type == PERF_RECORD_EXIT) {
        pl_tasks_exit(recording->tasks, task);
        return;
    }
    reach(recording, parent, time);
    /* perf makes up a fork for each task that was already running, and then lists its mappings. */
    pl_tasks_fork(recording->tasks, task, parent, !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
    if (task.pid != parent.pid && task.pid == task.tid)
        space_of(recording, task)->start_time = time;
}

bool pl_recording_follow(struct pl_recording *recording, struct perf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        follow_mmap(recording, record);
        break;
    case PERF_RECORD_KSYMBOL:
        follow_kernel_symbol(recording, &record->body);
        break;
    case PERF_RECORD_COMM:
        follow_comm(recording, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        follow_fork_or_exit(recording, record);
        break;
    case PERF_RECORD_TIME_CONV:
        pl_jit_set_cycle_clock(recording->jit, pl_cycle_clock_read(record->body));
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&record->body); /* the event's id */
        recording->lost_records += cursor_u64(&record->body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_LOST_TO_FILTER))
            recording->lost_samples += cursor_u64(&record->body);
        break;
    default:
        break;
    }
    return !record->body.failed;
}
