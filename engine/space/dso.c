#include "engine/space/dso.h"

#include "engine/base/log.h"
#include "engine/image/image.h"
#include "engine/space/vdso.h"

#include <sys/stat.h>

enum {
    /* A stripped system file is worth a word once it has this many samples, and this share. */
    NOTABLE_SAMPLES = 100,
    NOTABLE_PERCENT = 20,
    COPYING_SECONDS = 2, /* between the times of files that were copied together */
};

struct dso_set {
    const struct finder *finder;
    GHashTable *build_ids; /* by name */
    GHashTable *dsos;      /* by build id and name */
    GHashTable *by_image;  /* those that were opened from files */
    GPtrArray *files;      /* the same, in order */
    uint64_t samples;
    size_t size;
};

static void dso_free(void *data)
{
    struct dso *dso = data;

    pl_image_close(dso->image);
    g_free(dso->name);
    g_free(dso->build_id);
    g_free(dso);
}

struct dso_set *pl_dso_set_new(const struct finder *finder)
{
    static const struct perf_file says_nothing;
    static const struct finder plain = {.file = &says_nothing};
    struct dso_set *set = g_new(struct dso_set, 1);

    *set = (struct dso_set){
        .finder = finder ? finder : &plain,
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .dsos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, dso_free),
        .by_image = g_hash_table_new(NULL, NULL),
        .files = g_ptr_array_new(),
    };
    return set;
}

void pl_dso_set_free(struct dso_set *set)
{
    g_ptr_array_unref(set->files);
    g_hash_table_unref(set->by_image);
    g_hash_table_unref(set->dsos);
    g_hash_table_unref(set->build_ids);
    g_free(set);
}

size_t pl_dso_set_size(const struct dso_set *set)
{
    return set->size;
}

void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id)
{
    g_hash_table_insert(set->build_ids, g_strdup(name), g_strdup(build_id));
}

const char *pl_dso_set_build_id_of(const struct dso_set *set, const char *name)
{
    return g_hash_table_lookup(set->build_ids, name);
}

struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id)
{
    if (!build_id)
        build_id = pl_dso_set_build_id_of(set, name);

    g_autofree char *key = g_strconcat(build_id ? build_id : "", " ", name, NULL);
    struct dso *dso = g_hash_table_lookup(set->dsos, key);
    if (!dso) {
        dso = g_new(struct dso, 1);
        *dso = (struct dso){.set = set, .name = g_strdup(name), .build_id = g_strdup(build_id)};
        set->size += 2 * (sizeof(*dso) + strlen(key));
        g_hash_table_insert(set->dsos, g_steal_pointer(&key), dso);
    }
    return dso;
}

/* The kernel's names for memory without a file are such as "//anon" and "[heap]". */
static bool names_a_file(const char *name)
{
    static const char *const anonymous[] = {"//", "/anon_hugepage", "/dev/zero (deleted)", "/SYSV",
                                            "/memfd:"};

    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
        if (g_str_has_prefix(name, anonymous[i]))
            return false;
    return name[0] == '/';
}

/* Without a build id, the files' times are the only sign that one was rebuilt. */
static void warn_if_newer(const struct dso *dso, const struct pl_image *image)
{
    struct stat recording, file;
    const char *name = dso->set->finder->file->name;

    if (!dso->build_id && name && strcmp(image->path, dso->name) == 0 &&
        stat(name, &recording) == 0 && S_ISREG(recording.st_mode) && stat(dso->name, &file) == 0 &&
        file.st_mtime > recording.st_mtime + COPYING_SECONDS)
        pl_warn("%s: newer than the recording, which has no build id for it, so its names may be "
                "wrong; `perf record --buildid-mmap` records one",
                dso->name);
}

static struct pl_image *open_file(struct dso *dso)
{
    const struct finder *finder = dso->set->finder;
    struct pl_error error;
    struct pl_image *image = pl_finder_by_path(finder, dso->name, dso->build_id, &error);

    if (!image)
        image = pl_finder_by_build_id(finder, dso->build_id, "elf");
    if (!image) {
        pl_warn("%s; its code is neither named nor unwound. Supply it with --symfs%s",
                error.message, dso->build_id ? ", `perf archive` or --debuginfod" : "");
        return NULL;
    }
    warn_if_newer(dso, image);
    pl_finder_fetch_debug_file(finder, image);
    g_hash_table_insert(dso->set->by_image, image, dso);
    g_ptr_array_add(dso->set->files, dso);
    return image;
}

static struct pl_image *open_vdso(const struct dso *dso)
{
    struct pl_image *image =
        pl_vdso_open(dso->set->finder, dso->name, dso->build_id, dso->mapped_size);

    if (!image)
        pl_warn("%s: this machine does not have the recorded one; its code is neither named nor "
                "unwound. Supply it with `perf archive`",
                dso->name);
    return image;
}

struct pl_image *pl_dso_image(struct dso *dso)
{
    if (dso->opened)
        return dso->image;
    /* In a pipe, a file's build id comes after its mapping. */
    if (!dso->build_id)
        dso->build_id = g_strdup(pl_dso_set_build_id_of(dso->set, dso->name));
    if (dso->make_image)
        dso->image = dso->make_image(dso->source);
    else if (strcmp(dso->name, VDSO_NAME) == 0 || strcmp(dso->name, COMPAT_VDSO_NAME) == 0)
        dso->image = open_vdso(dso);
    else if (names_a_file(dso->name))
        dso->image = open_file(dso);
    else
        return NULL;
    dso->opened = true;
    return dso->image;
}

void pl_dso_set_count_sample(struct dso_set *set, const struct pl_image *image)
{
    struct dso *dso = g_hash_table_lookup(set->by_image, image);

    set->samples++;
    if (dso)
        dso->samples++;
}

/* The system may be one that is unpacked in a folder. */
static bool comes_with_system(const char *path)
{
    return g_regex_match_simple("^/(usr/(?!local/)|s?bin/)|/lib(32|64)?/", path, 0, 0);
}

static bool has_section(const struct pl_image *image, const char *name)
{
    GElf_Shdr header;
    return pl_elf_section(image->elf, name, &header);
}

static void warn_of_debug_info(const struct dso *dso)
{
    struct pl_image *image = dso->image;
    bool has_symbols = has_section(image, ".symtab") || has_section(image, ".gnu_debugdata");
    bool is_notable = dso->samples >= NOTABLE_SAMPLES &&
                      100 * dso->samples >= NOTABLE_PERCENT * dso->set->samples;
    bool is_system = comes_with_system(dso->name);

    /* The images that `inject --jit` makes have all that their runtime gave. */
    if (has_section(image, ".debug_info") || has_section(image, ".zdebug_info") ||
        strstr(dso->name, "/jitted-") || (is_system && (has_symbols || !is_notable)) ||
        pl_image_debug_elf(image))
        return;
    pl_warn("%s: no debug info, so %s are unknown. Supply it with %s", dso->name,
            has_symbols ? "its lines, inlined frames and types" : "most of its functions",
            is_system                              ? "its debug package or --debuginfod"
            : has_section(image, ".gnu_debuglink") ? "its debug file beside it, or --debuginfod"
                                                   : "-g when it is built, or --debuginfod");
}

void pl_dso_set_warn_of_debug_info(struct dso_set *set)
{
    for (unsigned i = 0; i < set->files->len; i++)
        warn_of_debug_info(set->files->pdata[i]);
}
