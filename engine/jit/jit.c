/* Finds a recording's dumps and maps, and puts their code into its processes as time passes. */
#include "engine/jit/jit.h"

#include "arch/arch.h"
#include "engine/base/log.h"
#include "engine/base/mapped_file.h"
#include "engine/jit/dump.h"
#include "engine/jit/perf_map.h"
#include "engine/space/finder.h"

#include <time.h>

/* A dump whose code is all further than this from its announcement keeps another time. */
#define LONGEST_SILENCE (UINT64_C(3600) * 1000000000)

struct jit {
    struct dso_set *dsos;
    const struct finder *finder;
    struct cycle_clock cycles;
    char *folder;      /* the recording's, or NULL */
    GHashTable *dumps; /* by the recorded path; NULL for one that cannot be read */
    GHashTable *maps;  /* by pid; NULL where there is none */
    GArray *announcements;
    unsigned checked;    /* so many of them have had their clocks checked */
    uint64_t time;       /* of the latest record that was no sample */
    uint64_t first_time; /* of the first such record that has a time */
    char *problem;       /* with the first dump that could not be read */
    bool dumps_required;
    jit_observer *observer;
    void *observer_data;
};

struct jit *pl_jit_new(struct dso_set *dsos)
{
    struct jit *jit = g_new(struct jit, 1);

    *jit = (struct jit){
        .dsos = dsos,
        .finder = pl_dso_set_finder(dsos),
        .dumps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)pl_jit_dump_free),
        .maps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_perf_map_free),
        .announcements = g_array_new(FALSE, FALSE, sizeof(struct announcement)),
    };
    return jit;
}

void pl_jit_free(struct jit *jit)
{
    g_array_unref(jit->announcements);
    g_hash_table_unref(jit->maps);
    g_hash_table_unref(jit->dumps);
    g_free(jit->problem);
    g_free(jit->folder);
    g_free(jit);
}

void pl_jit_look_beside(struct jit *jit, const char *recording)
{
    g_autofree char *path = g_canonicalize_filename(recording, NULL);

    g_free(jit->folder);
    jit->folder = g_path_get_dirname(path);
}

void pl_jit_set_cycle_clock(struct jit *jit, struct cycle_clock clock)
{
    jit->cycles = clock;
}

void pl_jit_observe(struct jit *jit, jit_observer *observer, void *data)
{
    jit->observer = observer;
    jit->observer_data = data;
}

void pl_jit_require_dumps(struct jit *jit)
{
    jit->dumps_required = true;
}

const GArray *pl_jit_announcements(const struct jit *jit, struct pl_error *error)
{
    if (!jit->problem)
        return jit->announcements;
    pl_fail(error, "%s", jit->problem);
    return NULL;
}

static char *if_exists(char *path)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    g_free(path);
    return NULL;
}

/* Under the sysroot, or in its place; NULL if it is in neither. */
static char *find_in_place(const struct jit *jit, const char *recorded)
{
    const char *sysroot = jit->finder->sysroot;
    char *path = sysroot ? if_exists(g_build_filename(sysroot, recorded, NULL)) : NULL;

    return path ? path : if_exists(g_strdup(recorded));
}

static char *find_beside(const struct jit *jit, const char *recorded)
{
    g_autofree char *name = g_path_get_basename(recorded);
    return jit->folder ? if_exists(g_build_filename(jit->folder, name, NULL)) : NULL;
}

static void adopt(const struct jit *jit, const GPtrArray *codes)
{
    for (unsigned i = 0; i < codes->len; i++)
        ((struct jit_code *)codes->pdata[i])->dso.set = jit->dsos;
}

static struct jit_dump *open_dump(struct jit *jit, const char *recorded)
{
    const char *machine = jit->finder->file->machine;
    const struct pl_arch *arch = machine ? pl_arch_by_machine(machine) : NULL;
    g_autofree char *found = find_in_place(jit, recorded) ?: find_beside(jit, recorded);
    const char *path = found ? found : recorded;
    struct pl_error error;
    g_autoptr(GBytes) contents = pl_map_file(path, &error);
    struct jit_dump *dump = contents ? pl_jit_dump_read(path, contents, &error) : NULL;

    /* Python 3.13.0 leaves the machine at 0. */
    if (dump && !dump->target.machine && arch && arch->word_size == dump->target.word_size)
        dump->target.machine = arch->elf_machine;
    if (dump)
        adopt(jit, dump->codes);
    if (!dump && !jit->problem)
        jit->problem = g_strdup(error.message);
    if (!dump && !jit->dumps_required)
        pl_warn("%s; its jitted code is neither named nor unwound", error.message);
    return dump;
}

void pl_jit_mapped(struct jit *jit, int32_t pid, struct space *space, const struct mapping *mapping)
{
    const char *recorded = mapping->dso->name, *name = strrchr(recorded, '/');
    struct jit_dump *dump;

    if (!name || !g_str_has_prefix(name, "/jit-") || !g_str_has_suffix(name, ".dump"))
        return;
    if (!g_hash_table_lookup_extended(jit->dumps, recorded, NULL, (void **)&dump)) {
        dump = open_dump(jit, recorded);
        g_hash_table_insert(jit->dumps, g_strdup(recorded), dump);
        struct announcement announcement = {.dump = dump, .pid = pid, .time = jit->time};
        if (dump)
            g_array_append_val(jit->announcements, announcement);
    }
    for (unsigned i = 0; dump && i < space->dumps->len; i++)
        if (g_array_index(space->dumps, struct dump_progress, i).dump == dump)
            return;
    struct dump_progress progress = {.dump = dump, .owner = pid};
    if (dump)
        g_array_append_val(space->dumps, progress);
}

/* Why a dump's times cannot be held against a sample's, or NULL if they can. */
static const char *clock_problem(const struct jit *jit, const struct announcement *announcement,
                                 const struct perf_sample *sample)
{
    const GArray *placements = announcement->dump->placements;
    uint64_t first = g_array_index(placements, struct placement, 0).time;
    uint64_t last = g_array_index(placements, struct placement, placements->len - 1).time;
    uint64_t now = sample->public.time;

    if (!(sample->attributes->sample_type & PERF_SAMPLE_TIME))
        return "the samples have no times";
    if (announcement->dump->has_cycle_times && sample->attributes->clock >= 0)
        return "the dump's times are processor cycles; record without -k";
    if (announcement->dump->has_cycle_times && !jit->cycles.multiplier)
        return "the dump's times are processor cycles, whose rate was not recorded";
    if (!announcement->dump->has_cycle_times && sample->attributes->clock != CLOCK_MONOTONIC)
        return "record with -k mono";
    if (!last || first - MIN(first, now) > LONGEST_SILENCE ||
        announcement->time - MIN(announcement->time, last) > LONGEST_SILENCE)
        return "the dump's times are far from the recording's";
    return NULL;
}

static void check_clocks(struct jit *jit, const struct perf_sample *sample)
{
    for (; jit->checked < jit->announcements->len; jit->checked++) {
        struct announcement *announcement =
            &g_array_index(jit->announcements, struct announcement, jit->checked);
        struct jit_dump *dump = announcement->dump;

        if (dump->has_cycle_times)
            pl_jit_dump_convert_times(dump, &jit->cycles);
        const char *problem =
            dump->placements->len ? clock_problem(jit, announcement, sample) : NULL;
        dump->is_ready = true;
        if (!problem)
            continue;
        pl_warn("%s: the recording's clock does not match the dump's (%s); code at an address that "
                "was reused is left unnamed",
                dump->path, problem);
        pl_jit_dump_drop_reused(dump);
    }
}

/* A forked child may go on writing to its parent's dump, under its own pid. */
static bool is_for(const struct dump_progress *progress, const struct placement *placement,
                   int32_t pid)
{
    return placement->pid == progress->dump->pid || placement->pid == (uint32_t)progress->owner
               ? pid == progress->owner || placement->time <= progress->inherited_until
               : placement->pid == (uint32_t)pid;
}

static void place_code(const struct jit *jit, struct space *space, int32_t pid, uint64_t time)
{
    for (unsigned i = 0; i < space->dumps->len; i++) {
        struct dump_progress *progress = &g_array_index(space->dumps, struct dump_progress, i);
        const GArray *placements = progress->dump->placements;

        if (pid == progress->owner)
            progress->inherited_until = time;
        for (; progress->dump->is_ready && progress->next < placements->len; progress->next++) {
            const struct placement *next =
                &g_array_index(placements, struct placement, progress->next);
            if (next->time > time)
                break;
            if (!is_for(progress, next, pid))
                continue;
            struct mapping *mapping = pl_space_map_jitted(space, pl_placement_mapping(next));
            if (jit->observer)
                jit->observer(jit->observer_data, pid, space, mapping, time);
        }
    }
}

void pl_jit_reach(struct jit *jit, int32_t pid, struct space *space, uint64_t time)
{
    jit->time = time;
    if (!jit->first_time)
        jit->first_time = time;
    place_code(jit, space, pid, time);
}

/* A map stays in /tmp after its process, and pids are used again. One that is not in its place was
 * put beside the recording on purpose, perhaps on another machine. */
static char *find_map(const struct jit *jit, int32_t pid, const struct space *space)
{
    const struct perf_file *file = jit->finder->file;
    g_autofree char *usual = g_strdup_printf("/tmp/perf-%d.map", pid);
    g_autofree char *in_place = find_in_place(jit, usual);
    g_autofree char *beside = find_beside(jit, usual);
    int64_t stated = pl_stated_time_of_day(file, space->start_time), estimated = stated;

    if (!stated && in_place && pl_finder_may_be_native(jit->finder))
        estimated = pl_estimated_time_of_day(file, space->start_time, jit->first_time);
    if (in_place && pl_perf_map_is_trusted(in_place, file->name, estimated))
        return g_steal_pointer(&in_place);
    if (beside && g_strcmp0(beside, in_place) != 0 &&
        pl_perf_map_is_trusted(beside, file->name, stated))
        return g_steal_pointer(&beside);
    return NULL;
}

static struct perf_map *open_map(const struct jit *jit, int32_t pid, const struct space *space)
{
    g_autofree char *path = find_map(jit, pid, space);
    struct pl_error error;
    g_autoptr(GBytes) contents = path ? pl_map_file(path, &error) : NULL;

    if (path && !contents)
        pl_warn("%s; its jitted code is not named", error.message);
    if (!contents)
        return NULL;
    struct perf_map *map = pl_perf_map_read(path, contents);
    adopt(jit, map->codes);
    return map;
}

/* A child that has no map of its own keeps its parent's. */
static void name_anonymous_code(struct jit *jit, int32_t pid, struct space *space)
{
    struct perf_map *map;

    if (!g_hash_table_lookup_extended(jit->maps, GINT_TO_POINTER(pid), NULL, (void **)&map)) {
        map = open_map(jit, pid, space);
        g_hash_table_insert(jit->maps, GINT_TO_POINTER(pid), map);
    }
    space->named_for = pid;
    if (map)
        pl_space_set_named(space, map->space);
}

void pl_jit_advance(struct jit *jit, const struct perf_sample *sample, struct space *space)
{
    int32_t pid = sample->public.pid;

    check_clocks(jit, sample);
    place_code(jit, space, pid, sample->public.time);
    if (space->has_anonymous_code && space->named_for != pid)
        name_anonymous_code(jit, pid, space);
}
