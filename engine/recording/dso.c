#include "engine/recording/dso.h"

#include "engine/base/log.h"
#include "engine/image/image.h"

/* perf.data has room for 20 bytes of a build id. */
enum {
    RECORDED_DIGITS = 40
};

struct dso_set {
    char *sysroot;
    GHashTable *build_ids; /* by name */
    GHashTable *dsos;      /* by build id and name */
};

static void dso_free(void *data)
{
    struct dso *dso = data;

    pl_image_close(dso->image);
    g_free(dso->name);
    g_free(dso->build_id);
    g_free(dso);
}

struct dso_set *pl_dso_set_new(const char *sysroot)
{
    struct dso_set *set = g_new(struct dso_set, 1);

    set->sysroot = g_strdup(sysroot);
    set->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    set->dsos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, dso_free);
    return set;
}

void pl_dso_set_free(struct dso_set *set)
{
    g_hash_table_unref(set->dsos);
    g_hash_table_unref(set->build_ids);
    g_free(set->sysroot);
    g_free(set);
}

void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id)
{
    g_hash_table_insert(set->build_ids, g_strdup(name), g_strdup(build_id));
}

struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id)
{
    if (!build_id)
        build_id = g_hash_table_lookup(set->build_ids, name);

    g_autofree char *key = g_strconcat(build_id ? build_id : "", " ", name, NULL);
    struct dso *dso = g_hash_table_lookup(set->dsos, key);
    if (!dso) {
        dso = g_new(struct dso, 1);
        *dso = (struct dso){.set = set, .name = g_strdup(name), .build_id = g_strdup(build_id)};
        g_hash_table_insert(set->dsos, g_steal_pointer(&key), dso);
    }
    return dso;
}

/* Older recordings give no size, and pad a short id with zeros. */
static bool is_same_build(const char *recorded, const char *actual)
{
    size_t size = actual ? MIN(strlen(actual), RECORDED_DIGITS) : 0;

    return size && strncmp(recorded, actual, size) == 0 &&
           recorded[size + strspn(recorded + size, "0")] == '\0';
}

static struct pl_image *open_build(const struct dso *dso, const char *path, struct pl_error *error)
{
    struct pl_image *image = pl_image_open(path, dso->set->sysroot, error);

    if (!image || !dso->build_id || is_same_build(dso->build_id, image->build_id))
        return image;
    pl_fail(error, "%s: its build id is %s, but %s was recorded", path,
            image->build_id ? image->build_id : "missing", dso->build_id);
    pl_image_close(image);
    return NULL;
}

struct pl_image *pl_dso_image(struct dso *dso)
{
    struct pl_error error;

    if (!dso->opened && dso->make_image) {
        dso->opened = true;
        dso->image = dso->make_image(dso->source);
    }
    /* The kernel's names for memory without a file are such as "//anon" and "[heap]". */
    if (dso->opened || dso->name[0] != '/' || dso->name[1] == '/')
        return dso->image;
    dso->opened = true;
    if (dso->set->sysroot) {
        g_autofree char *path = g_build_filename(dso->set->sysroot, dso->name, NULL);
        dso->image = open_build(dso, path, &error);
    }
    if (!dso->image)
        dso->image = open_build(dso, dso->name, &error);
    if (!dso->image)
        pl_warn("%s; its code is neither named nor unwound", error.message);
    return dso->image;
}
