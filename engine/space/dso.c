#include "engine/space/dso.h"

#include "engine/base/log.h"
#include "engine/image/go_table.h"
#include "engine/image/image.h"
#include "engine/space/archive.h"
#include "engine/space/vdso.h"

#include <inttypes.h>

#define DELETED " (deleted)"

enum {
    /* A stripped system file is worth a word once it has this many samples, and this share. */
    NOTABLE_SAMPLES = 100,
    NOTABLE_PERCENT = 20,
};

struct dso_set {
    const struct finder *finder;
    GHashTable *build_ids; /* by name */
    GHashTable *dsos;      /* by name, and build id or inode */
    GHashTable *paths;     /* by build id, a name under which that build was recorded */
    GHashTable *by_image;  /* those that were opened from files */
    GPtrArray *files;      /* the same, in order */
    uint64_t samples;
    size_t size;
};

static void dso_free(void *data)
{
    struct dso *dso = data;

    pl_image_close(dso->image);
    pl_archive_close(dso->archive);
    g_free(dso->outer_path);
    g_free(dso->problem);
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
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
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
    g_hash_table_unref(set->paths);
    g_hash_table_unref(set->build_ids);
    g_free(set);
}

size_t pl_dso_set_size(const struct dso_set *set)
{
    return set->size;
}

const struct finder *pl_dso_set_finder(const struct dso_set *set)
{
    return set->finder;
}

/* The kernel's names for memory that no lasting file is behind. */
static bool is_anonymous(const char *name)
{
    static const char *const prefixes[] = {"//anon",  "[anon",     "[heap]",         "[stack",
                                           "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

/* A private mapping of /dev/zero is anonymous too, but has the device's real path. */
static bool is_path(const char *name)
{
    return name[0] == '/' && name[1] != '/' &&
           (!is_anonymous(name) || strcmp(name, "/dev/zero") == 0);
}

bool pl_dso_is_anonymous(const struct dso *dso)
{
    return !dso->build_id && is_anonymous(dso->name);
}

bool pl_dso_may_be_copy(const struct dso *dso)
{
    return !dso->build_id && (is_anonymous(dso->name) || g_str_has_suffix(dso->name, DELETED));
}

static void note_path(struct dso_set *set, const char *name, const char *build_id)
{
    if (build_id && is_path(name) && !g_str_has_suffix(name, DELETED))
        g_hash_table_insert(set->paths, g_strdup(build_id), g_strdup(name));
}

void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id)
{
    g_hash_table_insert(set->build_ids, g_strdup(name), g_strdup(build_id));
    note_path(set, name, build_id);
}

const char *pl_dso_set_build_id_of(const struct dso_set *set, const char *name)
{
    return g_hash_table_lookup(set->build_ids, name);
}

/* Takes over key. */
static struct dso *dso_under(struct dso_set *set, char *key, const char *name, const char *build_id)
{
    struct dso *dso = g_hash_table_lookup(set->dsos, key);

    if (dso) {
        g_free(key);
        return dso;
    }
    dso = g_new(struct dso, 1);
    *dso = (struct dso){.set = set, .name = g_strdup(name), .build_id = g_strdup(build_id)};
    set->size += 2 * (sizeof(*dso) + strlen(key));
    g_hash_table_insert(set->dsos, key, dso);
    note_path(set, name, build_id);
    return dso;
}

struct dso *pl_dso_get_file(struct dso_set *set, const char *name, const char *build_id,
                            struct inode inode)
{
    if (build_id || !inode.number || !is_path(name))
        return pl_dso_get(set, name, build_id);

    struct dso *dso = dso_under(set,
                                g_strdup_printf("%" PRIx64 ".%" PRIx64 ".%" PRIx64 " %s",
                                                inode.device, inode.number, inode.generation, name),
                                name, NULL);
    bool has_build_id = pl_dso_set_build_id_of(set, name);
    if (!dso->inode.number && has_build_id)
        dso->was_replaced = pl_inode_was_replaced_meanwhile(set->finder, name, inode);
    dso->inode = inode;
    return has_build_id && !dso->was_replaced ? pl_dso_get(set, name, NULL) : dso;
}

struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id)
{
    if (!build_id)
        build_id = pl_dso_set_build_id_of(set, name);
    return dso_under(set, g_strconcat(build_id ? build_id : "", " ", name, NULL), name, build_id);
}

/* A file under the sysroot is a copy that the user vouches for. One at the recorded path may have
 * taken the place of the one that ran, and has if that was deleted. */
static struct pl_image *open_without_build_id(struct dso *dso, const char *path,
                                              struct pl_error *error)
{
    const struct finder *finder = dso->set->finder;
    g_autofree char *inside =
        finder->sysroot ? g_build_filename(finder->sysroot, path, NULL) : NULL;
    struct pl_error less_telling;

    if (inside && g_file_test(inside, G_FILE_TEST_EXISTS)) {
        struct pl_image *image = pl_finder_open(finder, inside, NULL, error);
        dso->outer_path = g_steal_pointer(&inside);
        if (image)
            return image;
        error = &less_telling;
    }
    if (strcmp(path, dso->name) != 0) {
        pl_fail(error, "%s: it was deleted, and the recording has no build id for it", path);
        return NULL;
    }
    if (!pl_inode_check(finder, path, dso->inode, error))
        return NULL;
    if (!dso->outer_path)
        dso->outer_path = g_strdup(path);
    return pl_finder_open(finder, path, NULL, error);
}

static struct pl_image *open_by_build_id(struct dso *dso, const char *path, struct pl_error *error)
{
    const struct finder *finder = dso->set->finder;
    const char *other = g_hash_table_lookup(dso->set->paths, dso->build_id);
    struct pl_image *image = NULL;
    struct pl_error less_telling;

    pl_fail(error, "%s: no file with its build id, %s, was found", dso->name, dso->build_id);
    if (is_path(path))
        image = pl_finder_by_path(finder, path, dso->build_id, error);
    if (!image && other && strcmp(other, path) != 0)
        image = pl_finder_by_path(finder, other, dso->build_id, &less_telling);
    if (!image)
        image = pl_finder_by_build_id(finder, dso->build_id, "elf");
    dso->outer_path = image ? g_strdup(image->path) : NULL;
    return image;
}

static struct pl_image *open_file(struct dso *dso)
{
    bool is_deleted =
        g_str_has_suffix(dso->name, DELETED) && !g_file_test(dso->name, G_FILE_TEST_EXISTS);
    g_autofree char *path =
        g_strndup(dso->name, strlen(dso->name) - (is_deleted ? strlen(DELETED) : 0));
    struct pl_error error;
    struct pl_image *image =
        (dso->build_id ? open_by_build_id : open_without_build_id)(dso, path, &error);

    if (!image) {
        dso->problem = g_strdup(error.message);
        return NULL;
    }
    pl_finder_fetch_debug_file(dso->set->finder, image);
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
    if (!dso->build_id && !dso->was_replaced)
        dso->build_id = g_strdup(pl_dso_set_build_id_of(dso->set, dso->name));
    if (dso->make_image)
        dso->image = dso->make_image(dso->source);
    else if (strcmp(dso->name, VDSO_NAME) == 0 || strcmp(dso->name, COMPAT_VDSO_NAME) == 0)
        dso->image = open_vdso(dso);
    else if (is_path(dso->name) || dso->build_id)
        dso->image = open_file(dso);
    else
        return NULL;
    dso->opened = true;
    return dso->image;
}

static struct pl_image *member_at(struct dso *dso, uint64_t offset, uint64_t *address)
{
    if (dso->outer_path)
        dso->archive = pl_archive_open(dso->outer_path, dso->set->finder->sysroot);
    g_clear_pointer(&dso->outer_path, g_free);

    struct pl_image *image = dso->archive ? pl_archive_member(dso->archive, offset, address) : NULL;
    if (image && pl_image_once(image, &dso->archive))
        pl_finder_fetch_debug_file(dso->set->finder, image);
    return image;
}

struct pl_image *pl_dso_locate(struct dso *dso, uint64_t offset, uint64_t *address)
{
    struct pl_image *image = pl_dso_image(dso);

    if (image && pl_image_address_of_offset(image, offset, address))
        return image;
    image = member_at(dso, offset, address);
    if (!image && dso->problem)
        pl_warn("%s; its code is neither named nor unwound. Supply it with --symfs%s", dso->problem,
                dso->build_id ? ", `perf archive` or --debuginfod" : "");
    g_clear_pointer(&dso->problem, g_free);
    return image;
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

    /* The images that `inject --jit` makes have all that their runtime gave, and those of the
     * recorder hold only trampolines. */
    if (has_section(image, ".debug_info") || has_section(image, ".zdebug_info") ||
        strstr(dso->name, "/jitted-") || strstr(dso->name, "/plumbline-code-") ||
        (is_system && (has_symbols || !is_notable)) || pl_image_debug_elf(image) ||
        pl_image_go_table(image))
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
