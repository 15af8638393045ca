#include "harness/check/corpus.h"

#include "harness/check/toolchain.h"
#include "harness/profilers/answer.h"
#include "harness/support/folder.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/truth/core.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/relocate.h"
#include "harness/truth/truth.h"

#include <inttypes.h>

#define INDEX_FILE "corpus.json"

enum {
    CORPUS_VERSION = 1
};

struct corpus {
    char *folder, *fixtures, *root;
    json_t *cells; /* by the name of each one's folder */
    unsigned cores;
    GMutex lock;
};

static struct corpus *corpus_with(const char *folder, json_t *cells)
{
    struct corpus *corpus = g_new(struct corpus, 1);
    g_autofree char *real = realpath(folder, NULL);

    *corpus = (struct corpus){g_strdup(real),
                              g_build_filename(real, "fixtures", NULL),
                              g_build_filename(real, "root", NULL),
                              cells,
                              0,
                              {0}};
    return corpus;
}

struct corpus *corpus_new(const char *folder, unsigned cores)
{
    struct corpus *corpus = corpus_with(folder, json_object());

    corpus->cores = cores;
    return corpus;
}

struct corpus *corpus_open(const char *folder, struct pl_error *error)
{
    g_autofree char *path = g_build_filename(folder, INDEX_FILE, NULL);
    json_error_t problem;
    json_auto_t *index = json_load_file(path, 0, &problem);
    json_int_t version = json_integer_value(json_object_get(index, "version"));
    json_t *cells = json_object_get(index, "cells"), *cell;
    bool is_sound = json_is_object(cells);
    const char *name;

    json_object_foreach(cells, name, cell)
    {
        is_sound &= member_text(cell, "build") && member_text(cell, "run") &&
                    member_text(cell, "compiler") && member_text(cell, "libc");
    }
    if (!index)
        pl_fail(error, "%s: not a corpus: %s", folder, problem.text);
    else if (version != CORPUS_VERSION)
        pl_fail(error, "%s: corpus format %lld is not one that this release reads", path, version);
    else if (!is_sound)
        pl_fail(error, "%s: the list of cells is damaged", path);
    else
        return corpus_with(folder, json_incref(cells));
    return NULL;
}

void corpus_free(struct corpus *corpus)
{
    g_free(corpus->folder);
    g_free(corpus->fixtures);
    g_free(corpus->root);
    json_decref(corpus->cells);
    g_free(corpus);
}

bool corpus_write_index(const struct corpus *corpus, struct pl_error *error)
{
    g_autofree char *path = g_build_filename(corpus->folder, INDEX_FILE, NULL);
    json_auto_t *index = json_pack("{si sO}", "version", CORPUS_VERSION, "cells", corpus->cells);
    g_autofree char *text = json_dumps(index, JSON_INDENT(1));

    return write_file(path, text, strlen(text), error);
}

unsigned corpus_size(const struct corpus *corpus)
{
    return json_object_size(corpus->cells);
}

const char *corpus_fixtures(const struct corpus *corpus)
{
    return corpus->fixtures;
}

/* Flags may hold anything, so they are told apart by a digest. */
static char *cell_name(const struct fixture *fixture, const struct target *target)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target->flags, -1);
    g_autofree char *name = g_utf8_make_valid(fixture->name, -1);

    return g_strdup_printf("%s-%s-%s-%.8s", name, target->arch->name,
                           target->compiler->family->name, digest);
}

static const json_t *find_cell(const struct corpus *corpus, const struct fixture *fixture,
                               const struct target *target)
{
    g_autofree char *name = cell_name(fixture, target);
    return json_object_get(corpus->cells, name);
}

static char *cell_folder(const struct corpus *corpus, const struct fixture *fixture,
                         const struct target *target)
{
    g_autofree char *name = cell_name(fixture, target);
    return g_build_filename(corpus->folder, "cells", name, NULL);
}

bool corpus_find(const struct corpus *corpus, const struct fixture *fixture, struct target *target)
{
    const json_t *cell = find_cell(corpus, fixture, target);

    target->stored_compiler = member_text(cell, "compiler");
    target->stored_libc = member_text(cell, "libc");
    return cell;
}

char *corpus_build(const struct corpus *corpus, const struct fixture *fixture,
                   const struct target *target)
{
    return g_strconcat(corpus->root, member_text(find_cell(corpus, fixture, target), "build"),
                       NULL);
}

static bool add_to_root(const struct corpus *corpus, const char *path, struct pl_error *error)
{
    g_autofree char *copy = g_strconcat(corpus->root, path, NULL);
    g_autofree char *folder = g_path_get_dirname(copy);

    return g_file_test(copy, G_FILE_TEST_EXISTS) || !g_file_test(path, G_FILE_TEST_EXISTS) ||
           (make_folder(folder, error) && copy_tree(path, copy, error));
}

static bool add_mapped_files(const struct corpus *corpus, TruthReader *truth,
                             struct pl_error *error)
{
    struct truth_record record;

    while (truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        if (record.kind != TRUTH_MAP || record.text[0] != '/')
            continue;
        g_autofree char *debug_file = find_debug_file(record.text);
        if (!add_to_root(corpus, record.text, error) ||
            (debug_file && !add_to_root(corpus, debug_file, error)))
            break;
    }
    return false;
}

static bool count_stacks(const char *recording, const struct pl_arch *arch, uint64_t *count,
                         struct pl_error *error)
{
    g_autoptr(SampleReader) reader = sample_reader_open(recording, arch, error);
    const struct raw_sample *sample;

    for (*count = 0; reader && sample_reader_next(reader, &sample, error); ++*count)
        if (!sample || !sample->stack_size)
            return true;
    return false;
}

/* They are spread evenly over the recording. */
static bool add_cores(const char *recording, const struct pl_arch *arch, unsigned wanted,
                      struct pl_error *error)
{
    g_autofree char *folder = g_strconcat(recording, ".cores", NULL);
    g_autoptr(SampleReader) reader = sample_reader_open(recording, arch, error);
    g_autoptr(CoreWriter) writer = core_writer_new(arch);
    const struct raw_sample *sample;
    uint64_t count;

    if (!reader || !count_stacks(recording, arch, &count, error))
        return false;
    for (uint64_t index = 0, written = 0; index < count; index++) {
        if (!sample_reader_next(reader, &sample, error))
            return false;
        if (written * count >= (index + 1) * wanted)
            continue;
        g_autofree char *path = g_strdup_printf("%s/%020" PRIu64 ".core", folder, sample->time);
        if (!make_folder(folder, error) || !core_write(writer, sample, path, NULL, error))
            return false;
        written++;
    }
    return true;
}

static bool is_recording(const char *path)
{
    g_autofree char *truth = g_strconcat(path, ".truth", NULL);
    return g_str_has_suffix(path, ".data") && g_file_test(truth, G_FILE_TEST_EXISTS);
}

static bool add_recording(const struct corpus *corpus, const char *path, struct pl_error *error)
{
    g_autofree char *truth_path = g_strconcat(path, ".truth", NULL);
    g_autoptr(TruthReader) truth = truth_open(truth_path, error);

    return truth && add_cores(path, truth_arch(truth), corpus->cores, error) &&
           add_mapped_files(corpus, truth, error);
}

bool corpus_add(struct corpus *corpus, const struct fixture *fixture, const struct target *target,
                const char *run, struct pl_error *error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&corpus->lock);
    g_autofree char *compiler = describe_compiler(target->compiler, target->arch);
    g_autofree char *libc = describe_glibc(target->arch);
    g_autofree char *link = g_build_filename(run, "build", NULL);
    g_autofree char *build = realpath(link, NULL);
    g_autofree char *real_run = realpath(run, NULL);
    g_autofree char *sources = g_build_filename(corpus->fixtures, fixture->name, NULL);
    g_autofree char *name = cell_name(fixture, target);
    g_autofree char *folder = cell_folder(corpus, fixture, target);
    g_auto(GStrv) files = list_folder(run);

    if (!build || !real_run)
        return pl_fail(error, "%s: the run or its build is gone", run);
    if (find_cell(corpus, fixture, target))
        return pl_fail(error,
                       "%s: a corpus takes one fixture of each name, and one compiler of each kind",
                       fixture->name);
    if (!make_folder(folder, error) || !add_to_root(corpus, build, error) ||
        (!g_file_test(sources, G_FILE_TEST_EXISTS) && !copy_tree(fixture->folder, sources, error)))
        return false;
    for (int pass = 0; pass < 2; pass++)
        for (GStrv file = files; *file; file++) {
            g_autofree char *from = g_build_filename(run, *file, NULL);
            g_autofree char *to = g_build_filename(folder, *file, NULL);
            if (pass == 0 ? strcmp(*file, "build") != 0 && !copy_tree(from, to, error)
                          : is_recording(to) && !add_recording(corpus, to, error))
                return false;
        }
    json_object_set_new(corpus->cells, name,
                        json_pack("{so ss ss so so so so so}", "fixture", json_text(fixture->name),
                                  "arch", target->arch->name, "cc", target->compiler->family->name,
                                  "flags", json_text(target->flags), "build", json_text(build),
                                  "run", json_text(real_run), "compiler", json_text(compiler),
                                  "libc", json_text(libc)));
    return true;
}

bool corpus_restore(const struct corpus *corpus, const struct fixture *fixture,
                    const struct target *target, const char *run, struct pl_error *error)
{
    g_autofree char *folder = cell_folder(corpus, fixture, target);
    g_auto(GStrv) files = list_folder(folder);
    struct relocation relocation = {member_text(find_cell(corpus, fixture, target), "run"), run,
                                    corpus->root};

    for (GStrv file = files; *file; file++) {
        g_autofree char *from = g_build_filename(folder, *file, NULL);
        g_autofree char *to = g_build_filename(run, *file, NULL);
        if (g_str_has_suffix(from, ".data.truth") || g_str_has_suffix(from, ".data.cores"))
            continue;
        if (is_recording(from) ? !relocate_recording(from, to, &relocation, error)
                               : !copy_tree(from, to, error))
            return false;
    }
    return true;
}
