#include "harness/truth/relocate.h"

#include "harness/support/output_file.h"
#include "harness/truth/samples.h"
#include "harness/truth/truth.h"

#include <linux/perf_event.h>

/* Offsets in the file's header, and in records. */
enum {
    HEADER_DATA = 40,
    HEADER_FEATURES = 72,
    HEADER_SIZE = 104,
    RECORD_SIZE = 6,
    MAP_PATH = 72,
    BUILD_ID_PATH = 36,
    FEATURE_BUILD_IDS = 2,
};

struct copier {
    const struct pl_arch *arch;
    const struct relocation *relocation;
    const uint8_t *bytes;
    uint64_t size;
    FILE *out;
};

static char *relocated(const struct relocation *relocation, const char *path)
{
    size_t length = strlen(relocation->old_folder);

    if (g_str_has_prefix(path, relocation->old_folder) && path[length] == '/')
        return g_strconcat(relocation->new_folder, path + length, NULL);
    return g_strconcat(path[0] == '/' && path[1] != '/' ? relocation->root : "", path, NULL);
}

static uint64_t number_at(const struct copier *copier, uint64_t offset, unsigned size)
{
    return offset <= copier->size && size <= copier->size - offset
               ? read_number(copier->arch, copier->bytes + offset, size)
               : 0;
}

static void put_number(const struct copier *copier, unsigned size, uint64_t value)
{
    uint8_t bytes[8];

    write_number(copier->arch, bytes, size, value);
    fwrite(bytes, 1, size, copier->out);
}

static size_t padded_size(size_t length)
{
    return (length + 8) & ~7UL;
}

static bool copy_with_path(const struct copier *copier, const uint8_t *record, size_t size,
                           size_t start)
{
    static const char zeros[8];
    const char *old = (const char *)record + start;
    size_t end = size > start ? start + padded_size(strnlen(old, size - start)) : SIZE_MAX;

    if (end > size)
        return false;
    g_autofree char *path = relocated(copier->relocation, old);
    fwrite(record, 1, RECORD_SIZE, copier->out);
    put_number(copier, 2, start + padded_size(strlen(path)) + size - end);
    fwrite(record + RECORD_SIZE + 2, 1, start - RECORD_SIZE - 2, copier->out);
    fputs(path, copier->out);
    fwrite(zeros, 1, padded_size(strlen(path)) - strlen(path), copier->out);
    fwrite(record + end, 1, size - end, copier->out);
    return true;
}

/* entry is the place of an offset and a size. Returns the new size, or -1. */
static int64_t copy_section(const struct copier *copier, uint64_t entry, int feature)
{
    uint64_t at = number_at(copier, entry, 8), left = number_at(copier, entry + 8, 8);
    off_t start = ftello(copier->out);

    if (at > copier->size || left > copier->size - at)
        return -1;
    if (feature && feature != FEATURE_BUILD_IDS)
        left -= fwrite(copier->bytes + at, 1, left, copier->out);
    for (uint64_t size; left; at += size, left -= size) {
        size = number_at(copier, at + RECORD_SIZE, 2);
        if (size < sizeof(struct perf_event_header) || size > left)
            return -1;
        if (!feature && number_at(copier, at, 4) != PERF_RECORD_MMAP2)
            fwrite(copier->bytes + at, 1, size, copier->out);
        else if (!copy_with_path(copier, copier->bytes + at, size,
                                 feature ? BUILD_ID_PATH : MAP_PATH))
            return -1;
    }
    return ftello(copier->out) - start;
}

static void set_entry(const struct copier *copier, off_t entry, uint64_t offset, uint64_t size)
{
    fseeko(copier->out, entry, SEEK_SET);
    put_number(copier, 8, offset);
    put_number(copier, 8, size);
}

/* The records are followed by a table with an entry for each feature, and then by the features. */
static bool copy_file(const struct copier *copier)
{
    uint64_t data = number_at(copier, HEADER_DATA, 8),
             features = number_at(copier, HEADER_FEATURES, 8);
    uint64_t old_entry = data + number_at(copier, HEADER_DATA + 8, 8);

    if (data < HEADER_SIZE || data > copier->size)
        return false;
    fwrite(copier->bytes, 1, data, copier->out);
    int64_t size = copy_section(copier, HEADER_DATA, 0);
    off_t entry = ftello(copier->out), end = entry + 16L * __builtin_popcountll(features);
    set_entry(copier, HEADER_DATA, data, size);
    for (; features && size >= 0; features &= features - 1, old_entry += 16, entry += 16) {
        fseeko(copier->out, end, SEEK_SET);
        size = copy_section(copier, old_entry, __builtin_ctzll(features));
        set_entry(copier, entry, end, size);
        end += size;
    }
    return size >= 0;
}

static bool copy_truth(TruthReader *truth, const char *path, const struct relocation *relocation,
                       struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    struct truth_record record;

    if (!output_file_open(&file, path, error))
        return false;
    truth_write_header(file.stream, truth_arch(truth));
    do {
        if (!truth_next(truth, &record, error))
            return false;
        g_autofree char *moved =
            record.kind == TRUTH_MAP ? relocated(relocation, record.text) : NULL;
        record.text = moved ?: record.text;
        truth_write(file.stream, &record);
    } while (record.kind != TRUTH_END);
    return output_file_commit(&file, error);
}

bool relocate_recording(const char *from, const char *to, const struct relocation *relocation,
                        struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autofree char *old_truth = g_strconcat(from, ".truth", NULL);
    g_autofree char *new_truth = g_strconcat(to, ".truth", NULL);
    g_autoptr(TruthReader) truth = truth_open(old_truth, error);
    g_autoptr(GError) problem = NULL;

    if (!truth || !output_file_open_private(&file, to, error))
        return false;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(from, FALSE, &problem);
    if (!mapped)
        return pl_fail(error, "%s", problem->message);
    struct copier copier = {truth_arch(truth), relocation,
                            (const uint8_t *)g_mapped_file_get_contents(mapped),
                            g_mapped_file_get_length(mapped), file.stream};
    if (!copy_file(&copier))
        return output_file_flush(&file, error) &&
               pl_fail(error, "%s: the recording is damaged", from);
    return copy_truth(truth, new_truth, relocation, error) && output_file_commit(&file, error);
}
