#include "suites/tools/perf_builder.h"

#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <zstd.h>

enum {
    USUAL_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_CALLCHAIN,
    FIRST_ID = 100,
    HEADER_SIZE = 104,
    ATTRIBUTES_SIZE = PERF_ATTR_SIZE_VER5,
    FLAG_SAMPLE_ID_ALL = 18,
    FEATURE_COUNT = 256,
    MAX_PACKED_SIZE = 60000,
};

struct recording_builder {
    struct recording_form form;
    GString *attributes, *names;
    unsigned event_count;
    GString *features[FEATURE_COUNT];
    GPtrArray *parts;
    GString *records; /* the last part */
    GString *waiting; /* for compression */
    ZSTD_CStream *zstd;
    uint64_t pid, tid, time, event;
    GStrv words; /* the rest of the statement */
    uint64_t turn;
};

static void put(const struct recording_builder *self, GString *out, unsigned size, uint64_t value)
{
    for (unsigned i = 0; i < size; i++)
        g_string_append_c(out, (char)(value >> 8 * (self->form.big_endian ? size - 1 - i : i)));
}

static void put_zeros(GString *out, size_t count)
{
    size_t start = out->len;
    memset(g_string_set_size(out, start + count)->str + start, 0, count);
}

static void put_bytes(GString *out, const GString *bytes)
{
    g_string_append_len(out, bytes->str, (gssize)bytes->len);
}

static void put_text(GString *out, const char *text)
{
    put_zeros(g_string_append(out, text), 8 - strlen(text) % 8);
}

static void put_counted_text(const struct recording_builder *self, GString *out, const char *text)
{
    put(self, out, 4, strlen(text) / 8 * 8 + 8);
    put_text(out, text);
}

static void put_record(const struct recording_builder *self, GString *out, uint32_t type,
                       uint16_t misc, const GString *body)
{
    g_assert(body->len + 8 <= UINT16_MAX);
    put(self, out, 4, type);
    put(self, out, 2, misc);
    put(self, out, 2, body->len + 8);
    put_bytes(out, body);
}

static void put_compressed(struct recording_builder *self, const char *bytes, size_t size)
{
    g_autoptr(GString) body = g_string_new(NULL);
    bool is_padded = self->form.compressed_type == 83;

    if (is_padded)
        put(self, body, 8, size);
    g_string_append_len(body, bytes, (gssize)size);
    put_zeros(body, is_padded ? -size % 8 : 0);
    put_record(self, self->records, self->form.compressed_type, 0, body);
}

/* Chunks end wherever they are full, even inside a record. */
static void compress_waiting(struct recording_builder *self)
{
    size_t step = self->form.chunk_size ? self->form.chunk_size : self->waiting->len;
    char packed[MAX_PACKED_SIZE];

    for (size_t done = 0; done < self->waiting->len; done += step) {
        ZSTD_inBuffer in = {self->waiting->str + done, MIN(step, self->waiting->len - done), 0};
        for (size_t left = 1; left;) {
            ZSTD_outBuffer out = {packed, sizeof(packed), 0};
            left = ZSTD_compressStream2(self->zstd, &out, &in, ZSTD_e_flush);
            g_assert(!ZSTD_isError(left));
            put_compressed(self, packed, out.pos);
        }
    }
    g_string_truncate(self->waiting, 0);
}

static void add_record(struct recording_builder *self, uint32_t type, uint16_t misc,
                       const GString *body)
{
    bool is_packed = self->form.compressed_type && type < 64;

    if (!is_packed || self->waiting->len > 1 << 22)
        compress_waiting(self);
    put_record(self, is_packed ? self->waiting : self->records, type, misc, body);
    self->time++;
}

static void put_task(const struct recording_builder *self, GString *out)
{
    put(self, out, 4, self->pid);
    put(self, out, 4, self->tid);
}

static void add_sideband(struct recording_builder *self, uint32_t type, uint16_t misc,
                         GString *body)
{
    put_task(self, body);
    put(self, body, 8, self->time);
    put(self, body, 8, FIRST_ID + self->event);
    add_record(self, type, misc, body);
}

static const char *word(struct recording_builder *self)
{
    return *self->words ? *self->words++ : "";
}

static uint64_t number(struct recording_builder *self)
{
    const char *text = word(self);
    return text[0] == '#' ? self->turn : strtoull(text, NULL, 0);
}

static GString *feature(struct recording_builder *self, unsigned which)
{
    g_assert(which < FEATURE_COUNT);
    if (!self->features[which])
        self->features[which] = g_string_new(NULL);
    return self->features[which];
}

static void add_event(struct recording_builder *self, GString *body, unsigned unused G_GNUC_UNUSED)
{
    const char *name = word(self);
    uint64_t fields = number(self), read_format = number(self), branch_type = number(self);

    put(self, body, 4, PERF_TYPE_SOFTWARE);
    put(self, body, 4, ATTRIBUTES_SIZE);
    put(self, body, 8, self->event_count);
    put(self, body, 8, 1); /* the period */
    put(self, body, 8, fields ? fields : USUAL_FIELDS);
    put(self, body, 8, read_format);
    put(self, body, 8,
        UINT64_C(1) << (self->form.big_endian ? 63 - FLAG_SAMPLE_ID_ALL : FLAG_SAMPLE_ID_ALL));
    put_zeros(body, offsetof(struct perf_event_attr, branch_sample_type) - body->len);
    put(self, body, 8, branch_type);
    uint64_t registers = number(self);
    put(self, body, 8, registers);
    put(self, body, 8, 0);
    put(self, body, 8, registers); /* those of an interrupt are the same */
    put_zeros(body, ATTRIBUTES_SIZE - body->len);
    put_bytes(self->attributes, body);

    put_bytes(self->names, body);
    put(self, self->names, 4, 1);
    put_counted_text(self, self->names, name);
    put(self, self->names, 8, FIRST_ID + self->event_count++);
}

static void add_feature(struct recording_builder *self, GString *body G_GNUC_UNUSED, unsigned which)
{
    GString *section = feature(self, which ? which : number(self));
    put_counted_text(self, section, word(self));
}

static void add_group(struct recording_builder *self, GString *body G_GNUC_UNUSED,
                      unsigned unused G_GNUC_UNUSED)
{
    GString *section = feature(self, 17);

    put(self, section, 4, 1);
    put_counted_text(self, section, "{anon_group}");
    put(self, section, 4, number(self));
    put(self, section, 4, number(self));
}

static void put_id_size(const struct recording_builder *self, GString *out, const char *digits)
{
    put(self, out, 1, MIN(strlen(digits) / 2, 20));
    put_zeros(out, 3);
}

static void put_id(const struct recording_builder *self, GString *out, const char *digits)
{
    size_t size = MIN(strlen(digits) / 2, 20);

    for (size_t i = 0; i < size; i++)
        put(self, out, 1,
            16 * g_ascii_xdigit_value(digits[2 * i]) + g_ascii_xdigit_value(digits[2 * i + 1]));
    put_zeros(out, 20 - size);
}

static void add_build_id(struct recording_builder *self, GString *body,
                         unsigned unused G_GNUC_UNUSED)
{
    const char *name = word(self), *digits = word(self);

    put(self, body, 4, -1);
    put_id(self, body, digits);
    put_id_size(self, body, digits);
    put_text(body, name);
    put_record(self, self->form.pipe ? self->records : feature(self, 2), 67,
               1 << 15 | PERF_RECORD_MISC_USER, body);
}

static void set_state(struct recording_builder *self, GString *body G_GNUC_UNUSED, unsigned which)
{
    *(which == 'p' ? &self->pid : which == 't' ? &self->time : &self->event) = number(self);
    if (which == 'p')
        self->tid = number(self);
}

static void add_comm(struct recording_builder *self, GString *body, unsigned misc)
{
    put_task(self, body);
    put_text(body, word(self));
    add_sideband(self, PERF_RECORD_COMM, misc, body);
}

static void add_fork_or_exit(struct recording_builder *self, GString *body, unsigned misc)
{
    bool is_exit = !*self->words;

    put(self, body, 4, is_exit ? self->pid : number(self));
    put(self, body, 4, self->pid);
    put(self, body, 4, is_exit ? self->tid : number(self));
    put(self, body, 4, self->tid);
    put(self, body, 8, self->time);
    add_sideband(self, is_exit ? PERF_RECORD_EXIT : PERF_RECORD_FORK, misc, body);
}

static void add_mmap(struct recording_builder *self, GString *body, unsigned misc)
{
    put_task(self, body);
    for (unsigned i = 0; i < 3; i++)
        put(self, body, 8, number(self));
    put_text(body, word(self));
    add_sideband(self, PERF_RECORD_MMAP, misc, body);
}

static void add_mmap2(struct recording_builder *self, GString *body, unsigned misc)
{
    put_task(self, body);
    for (unsigned i = 0; i < 3; i++)
        put(self, body, 8, number(self));

    g_autofree char *name = g_strcompress(word(self));
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        put_id_size(self, body, *self->words);
        put_id(self, body, word(self));
    } else {
        for (unsigned i = 0; i < 4; i++)
            put(self, body, i < 2 ? 4 : 8, number(self));
    }
    put_zeros(body, 8);
    put_text(body, name);
    add_sideband(self, PERF_RECORD_MMAP2, misc, body);
}

static void add_kernel_symbol(struct recording_builder *self, GString *body,
                              unsigned unused G_GNUC_UNUSED)
{
    put(self, body, 8, number(self));
    put(self, body, 4, number(self));
    put(self, body, 2, PERF_RECORD_KSYMBOL_TYPE_BPF);
    const char *name = word(self);
    put(self, body, 2, number(self));
    put_text(body, name);
    add_sideband(self, PERF_RECORD_KSYMBOL, 0, body);
}

static void add_sample(struct recording_builder *self, GString *body, unsigned misc)
{
    put(self, body, 8, FIRST_ID + self->event);
    put(self, body, 8, number(self));
    put_task(self, body);
    put(self, body, 8, self->time);
    put(self, body, 8, g_strv_length(self->words));
    while (*self->words)
        put(self, body, 8, number(self));
    add_record(self, PERF_RECORD_SAMPLE, misc, body);
}

static void add_raw(struct recording_builder *self, GString *body, unsigned is_sideband)
{
    uint32_t type = number(self);
    uint16_t misc = number(self);

    while (*self->words) {
        const char *second = strchr(*self->words, ':');
        put(self, body, second ? 4 : 8, number(self));
        if (second)
            put(self, body, 4, strtoull(second + 1, NULL, 0));
    }
    if (is_sideband)
        add_sideband(self, type, misc, body);
    else
        add_record(self, type, misc, body);
}

static void add_zeros(struct recording_builder *self, GString *body G_GNUC_UNUSED,
                      unsigned unused G_GNUC_UNUSED)
{
    put_zeros(self->records, number(self));
}

static void add_empty(struct recording_builder *self, GString *body, unsigned type)
{
    add_record(self, type, 0, body);
}

static void start_part(struct recording_builder *self, GString *body G_GNUC_UNUSED,
                       unsigned unused G_GNUC_UNUSED)
{
    compress_waiting(self);
    ZSTD_CCtx_reset(self->zstd, ZSTD_reset_session_only);
    self->records = g_string_new(NULL);
    g_ptr_array_add(self->parts, self->records);
}

static const struct {
    const char *name;
    void (*run)(struct recording_builder *self, GString *body, unsigned argument);
    unsigned argument;
} statements[] = {
    {"user", add_sample, PERF_RECORD_MISC_USER},
    {"kernel", add_sample, PERF_RECORD_MISC_KERNEL},
    {"guest", add_sample, PERF_RECORD_MISC_GUEST_USER},
    {"record", add_raw, false},
    {"sideband", add_raw, true},
    {"event", add_event, 0},
    {"group", add_group, 0},
    {"host", add_feature, 3},
    {"release", add_feature, 4},
    {"machine", add_feature, 6},
    {"feature", add_feature, 0},
    {"build_id", add_build_id, 0},
    {"as", set_state, 'p'},
    {"at", set_state, 't'},
    {"of", set_state, 'e'},
    {"comm", add_comm, 0},
    {"exec", add_comm, PERF_RECORD_MISC_COMM_EXEC},
    {"exit", add_fork_or_exit, 0},
    {"fork", add_fork_or_exit, 0},
    {"running", add_fork_or_exit, PERF_RECORD_MISC_FORK_EXEC},
    {"mmap", add_mmap, PERF_RECORD_MISC_USER},
    {"data", add_mmap, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA},
    {"inode_mmap", add_mmap2, PERF_RECORD_MISC_USER},
    {"id_mmap", add_mmap2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID},
    {"kmap", add_mmap, PERF_RECORD_MISC_KERNEL},
    {"ksymbol", add_kernel_symbol, 0},
    {"bytes", add_zeros, 0},
    {"round", add_empty, 68},
    {"part", start_part, 0},
};

static void run_line(struct recording_builder *self, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    bool repeats = strcmp(words[0], "repeat") == 0;
    uint64_t count = repeats ? strtoull(words[1], NULL, 0) : 1;
    GStrv statement = words + 2 * repeats;
    g_autoptr(GString) body = g_string_new(NULL);
    size_t i = 0;

    while (strcmp(statements[i].name, statement[0]) != 0)
        if (++i == G_N_ELEMENTS(statements))
            g_error("no such statement: %s", line);
    for (self->turn = 1000; self->turn < 1000 + count; self->turn++) {
        self->words = statement + 1;
        statements[i].run(self, g_string_truncate(body, 0), statements[i].argument);
    }
}

static void put_pipe(const struct recording_builder *self, GString *out)
{
    g_autoptr(GString) body = g_string_new(NULL);

    put(self, out, 8, 16);
    for (size_t i = 0; i < self->event_count; i++) {
        g_string_append_len(g_string_truncate(body, 0), self->attributes->str + i * ATTRIBUTES_SIZE,
                            ATTRIBUTES_SIZE);
        put(self, body, 8, FIRST_ID + i);
        put_record(self, out, 64, 0, body);
    }
    for (unsigned i = 0; i < FEATURE_COUNT; i++)
        if (self->features[i]) {
            put(self, g_string_truncate(body, 0), 8, i);
            put_bytes(body, self->features[i]);
            put_record(self, out, 80, 0, body);
        }
    put_bytes(out, self->parts->pdata[0]);
}

static void put_section(const struct recording_builder *self, GString *out, uint64_t offset,
                        uint64_t size)
{
    put(self, out, 8, offset);
    put(self, out, 8, size);
}

static void put_file(const struct recording_builder *self, GString *out)
{
    const GString *records = self->parts->pdata[0];
    size_t count = self->event_count, entries = HEADER_SIZE + 8 * count;
    size_t data = entries + (ATTRIBUTES_SIZE + 16) * count, next = data + records->len;
    uint64_t set[FEATURE_COUNT / 64] = {0};

    put(self, out, 8, HEADER_SIZE);
    put(self, out, 8, ATTRIBUTES_SIZE + 16);
    put_section(self, out, entries, data - entries);
    put_section(self, out, data, records->len);
    put_section(self, out, 0, 0);
    for (unsigned i = 0; i < FEATURE_COUNT; i++) {
        set[i / 64] |= (uint64_t)(self->features[i] != NULL) << i % 64;
        next += self->features[i] ? 16 : 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(set); i++)
        put(self, out, 8, set[i]);
    for (size_t i = 0; i < count; i++)
        put(self, out, 8, FIRST_ID + i);
    for (size_t i = 0; i < count; i++) {
        g_string_append_len(out, self->attributes->str + i * ATTRIBUTES_SIZE, ATTRIBUTES_SIZE);
        put_section(self, out, HEADER_SIZE + 8 * i, 8);
    }
    put_bytes(out, records);
    for (unsigned i = 0; i < FEATURE_COUNT; i++)
        if (self->features[i]) {
            put_section(self, out, next, self->features[i]->len);
            next += self->features[i]->len;
        }
    for (unsigned i = 0; i < FEATURE_COUNT; i++)
        if (self->features[i])
            put_bytes(out, self->features[i]);
}

void save_bytes(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "we");

    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        g_error("cannot write %s", path);
}

static void finish(struct recording_builder *self, const char *path)
{
    g_autoptr(GString) out = g_string_new(self->form.big_endian ? "2ELIFREP" : "PERFILE2");
    bool is_folder = self->parts->len > 1;
    g_autofree char *first = g_strconcat(path, is_folder ? "/data" : "", NULL);

    compress_waiting(self);
    put(self, feature(self, 12), 4, self->event_count);
    put(self, feature(self, 12), 4, ATTRIBUTES_SIZE);
    put_bytes(feature(self, 12), self->names);
    if (is_folder) {
        put(self, feature(self, 24), 8, 1);
        g_mkdir_with_parents(path, 0777);
    }
    (self->form.pipe ? put_pipe : put_file)(self, out);
    save_bytes(first, out->str, out->len);
    for (unsigned i = 1; i < self->parts->len; i++) {
        g_autofree char *other = g_strdup_printf("%s.%u", first, i - 1);
        const GString *part = self->parts->pdata[i];
        save_bytes(other, part->str, part->len);
    }
}

static void string_free(void *string)
{
    if (string)
        g_string_free(string, TRUE);
}

void build_recording(const char *path, const char *script, struct recording_form form)
{
    g_auto(GStrv) lines = g_strsplit(script, "\n", -1);
    g_autoptr(GString) attributes = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) waiting = g_string_new(NULL);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(string_free);
    struct recording_builder self = {.form = form,
                                     .attributes = attributes,
                                     .names = names,
                                     .parts = parts,
                                     .waiting = waiting,
                                     .zstd = ZSTD_createCStream(),
                                     .pid = 1,
                                     .tid = 1,
                                     .time = 1};

    start_part(&self, NULL, 0);
    for (GStrv line = lines; *line; line++)
        if (g_strstrip(*line)[0])
            run_line(&self, *line);
    finish(&self, path);
    for (unsigned i = 0; i < FEATURE_COUNT; i++)
        string_free(self.features[i]);
    ZSTD_freeCStream(self.zstd);
}
