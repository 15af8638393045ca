#include "harness/profilers/profile/profile.h"

#include "harness/truth/samples.h"

#include <gio/gio.h>

static guint hash_stack(const void *key)
{
    const struct profile_stack *stack = key;
    uint64_t hash = 0;

    for (unsigned i = 0; i < stack->depth; i++)
        hash = (hash + stack->frames[i].address + (uintptr_t)stack->frames[i].name) *
               UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static gboolean are_same_stacks(const void *left, const void *right)
{
    const struct profile_stack *one = left, *other = right;

    for (unsigned i = 0; one->depth == other->depth && i < one->depth; i++) {
        const struct profile_frame *a = &one->frames[i], *b = &other->frames[i];
        if (a->name != b->name || a->source != b->source || a->file != b->file ||
            a->address != b->address || a->line != b->line || a->has_address != b->has_address ||
            a->is_inlined != b->is_inlined)
            return false;
    }
    return one->depth == other->depth;
}

static void add_paths(struct peer_profile *profile, const GArray *maps)
{
    for (unsigned i = 0; i < maps->len; i++) {
        const char *path = peer_profile_text(profile, g_array_index(maps, struct raw_map, i).path);
        if (path && strrchr(path, '/'))
            g_hash_table_insert(profile->paths, strrchr(path, '/') + 1, (char *)path);
    }
}

static bool survey(struct peer_profile *profile, const struct question *question,
                   struct pl_error *error)
{
    g_autoptr(SampleReader) reader = sample_reader_open(question->recording, question->arch, error);
    const struct raw_sample *sample;
    GHashTableIter names;
    unsigned serial = 0;
    void *name;

    do {
        if (!reader || !sample_reader_next(reader, &sample, error))
            return false;
        if (sample && sample->maps_serial != serial)
            add_paths(profile, sample->maps);
        if (sample) {
            serial = sample->maps_serial;
            profile->period = sample->period;
            profile->sample_count++;
        }
    } while (sample);
    for (g_hash_table_iter_init(&names, sample_reader_names(reader));
         g_hash_table_iter_next(&names, &name, NULL);)
        g_hash_table_add(profile->thread_names, g_strdelimit(g_strdup(name), " ;", '_'));
    return true;
}

struct peer_profile *peer_profile_new(const struct question *question, struct pl_error *error)
{
    g_autoptr(PeerProfile) profile = g_new(struct peer_profile, 1);

    *profile = (struct peer_profile){
        .stacks = g_ptr_array_new_with_free_func(g_free),
        .samples = g_array_new(FALSE, FALSE, sizeof(struct profile_sample)),
        .thread_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .paths = g_hash_table_new(g_str_hash, g_str_equal),
        .distinct = g_hash_table_new(hash_stack, are_same_stacks),
        .files = elf_cache_new(),
        .texts = g_string_chunk_new(4096),
    };
    return survey(profile, question, error) ? g_steal_pointer(&profile) : NULL;
}

void peer_profile_free(struct peer_profile *profile)
{
    g_ptr_array_unref(profile->stacks);
    g_array_unref(profile->samples);
    g_hash_table_unref(profile->thread_names);
    g_hash_table_unref(profile->paths);
    g_hash_table_unref(profile->distinct);
    g_hash_table_unref(profile->files);
    g_string_chunk_free(profile->texts);
    g_free(profile);
}

const char *peer_profile_text(struct peer_profile *profile, const char *text)
{
    return text && text[0] ? g_string_chunk_insert_const(profile->texts, text) : NULL;
}

const struct elf_file *peer_profile_file(struct peer_profile *profile, const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    const char *mapped =
        path ? g_hash_table_lookup(profile->paths, slash ? slash + 1 : path) : NULL;

    /* Two mapped files may have one base name. */
    return !mapped ? NULL
                   : (slash ? elf_cache_get(profile->files, path) : NULL)
                         ?: elf_cache_get(profile->files, mapped);
}

void set_relative_address(struct profile_frame *frame, const struct elf_file *file,
                          uint64_t address)
{
    const GElf_Phdr *first = file && file->segments->len ? (GElf_Phdr *)file->segments->data : NULL;

    frame->file = file;
    frame->address = address + (first ? first->p_vaddr - first->p_offset : 0);
    frame->has_address = true;
}

const struct profile_stack *peer_profile_add(struct peer_profile *profile, const GArray *frames,
                                             uint64_t weight, struct pl_error *error)
{
    if (frames->len > MAX_PROFILE_DEPTH || profile->frame_count > MAX_PROFILE_FRAMES) {
        pl_fail(error, "a stack has more than %d frames, or all of them more than %d",
                MAX_PROFILE_DEPTH, MAX_PROFILE_FRAMES);
        return NULL;
    }
    size_t size = frames->len * sizeof(struct profile_frame);
    g_autofree struct profile_stack *fresh = g_malloc0(sizeof(*fresh) + size);
    fresh->depth = frames->len;
    if (size)
        memcpy(fresh->frames, frames->data, size);

    struct profile_stack *stack = g_hash_table_lookup(profile->distinct, fresh);
    if (!stack) {
        stack = g_steal_pointer(&fresh);
        g_hash_table_add(profile->distinct, stack);
        g_ptr_array_add(profile->stacks, stack);
        profile->frame_count += stack->depth;
        for (unsigned i = 0; i < stack->depth; i++) {
            profile->has_names |= stack->frames[i].name != NULL;
            profile->has_lines |= stack->frames[i].line != 0;
            profile->has_inlines |= stack->frames[i].is_inlined;
        }
    }
    if (g_uint64_checked_add(&stack->weight, stack->weight, weight))
        return stack;
    pl_fail(error, "a stack has an impossible number of samples");
    return NULL;
}

static GInputStream *open_plain(const char *path, GError **problem)
{
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GFileInputStream) raw = g_file_read(file, NULL, problem);
    uint8_t magic[2] = {0};

    if (!raw)
        return NULL;
    g_autoptr(GInputStream) stream = g_buffered_input_stream_new(G_INPUT_STREAM(raw));
    g_buffered_input_stream_fill(G_BUFFERED_INPUT_STREAM(stream), -1, NULL, NULL);
    g_buffered_input_stream_peek(G_BUFFERED_INPUT_STREAM(stream), magic, 0, sizeof(magic));
    if (magic[0] != 0x1f || magic[1] != 0x8b)
        return g_steal_pointer(&stream);
    g_autoptr(GZlibDecompressor) gzip = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
    return g_converter_input_stream_new(stream, G_CONVERTER(gzip));
}

bool peer_profile_read(struct peer_profile *profile, const struct profile_format *format,
                       const char *path, uint64_t limit, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GInputStream) stream = open_plain(path, &problem);
    g_autoptr(GString) bytes = g_string_new(NULL);
    char block[16384];

    limit = MIN(limit, MAX_PROFILE_SIZE);
    for (gssize size;
         stream && bytes->len <= limit &&
         (size = g_input_stream_read(stream, block, sizeof(block), NULL, &problem)) > 0;)
        g_string_append_len(bytes, block, size);
    if (problem)
        return pl_fail(error, "%s: %s", path, problem->message);
    if (bytes->len > limit)
        return pl_fail(error, "%s: the profile is larger than its limit of %u MiB", path,
                       (unsigned)(limit >> 20));
    return format->read(profile, bytes->str, bytes->len, error) ||
           pl_fail(error, "%s: not a %s profile: %s", path, format->name, error->message);
}
