#include "harness/truth/truth.h"

#include "harness/support/text.h"

#include <errno.h>
#include <inttypes.h>

/* Above the deepest stack or the longest note that the recorder writes. */
enum {
    MAX_LINE_SIZE = 1 << 20
};

static const char *const kinds[] = {
    [TRUTH_SAMPLE] = "sample", [TRUTH_ACCESS] = "access", [TRUTH_NOTE] = "note",
    [TRUTH_MAP] = "map",       [TRUTH_FORK] = "fork",     [TRUTH_FACT] = "fact",
    [TRUTH_EXEC] = "exec",     [TRUTH_END] = "end",       NULL,
};
static const char *const extents[] = {
    [TRUTH_WHOLE] = "whole", [TRUTH_CUT] = "cut", [TRUTH_UNSETTLED] = "unsettled", NULL};
static const char *const fact_kinds[] = {
    [FACT_BLOCKS] = "blocks", [FACT_TOUCH] = "touch",     [FACT_HELD] = "held",
    [FACT_STORED] = "stored", [FACT_ENTERED] = "entered", NULL,
};
static const char *const directions[] = {"load", "store", NULL};

void truth_write_header(FILE *stream, const struct pl_arch *arch)
{
    fprintf(stream, TRUTH_MAGIC " %d %s\n", TRUTH_VERSION, arch->name);
}

/* Frames are most of a truth file, and printf would take most of the recorder's time. */
static void write_frame(FILE *stream, struct true_frame frame)
{
    char text[24], *end = text + sizeof(text), *start = end;
    uint64_t digits = frame.address;

    if (frame.may_be_last)
        *--start = '|';
    do
        *--start = "0123456789abcdef"[digits % 16];
    while (digits /= 16);
    if (!frame.is_return_address)
        *--start = '=';
    if (frame.is_optional)
        *--start = '?';
    *--start = ' ';
    fwrite_unlocked(start, 1, end - start, stream);
}

void truth_write(FILE *stream, const struct truth_record *record)
{
    fprintf(stream, "%s %" PRIu64 " %d %d", kinds[record->kind], record->time, record->pid,
            record->tid);
    if (record->kind == TRUTH_SAMPLE) {
        fprintf(stream, " %s %u", extents[record->extent], record->reachable);
        for (unsigned i = 0; i < record->frame_count; i++)
            write_frame(stream, record->frames[i]);
    } else if (record->kind == TRUTH_ACCESS) {
        fprintf(stream, " %s %" PRIx64 " %" PRIu64 " =%" PRIx64, directions[record->store],
                record->address, record->size, record->frames[0].address);
    } else if (record->kind == TRUTH_FACT) {
        fprintf(stream, " %s", fact_kinds[record->fact->kind]);
        for (unsigned i = 0; i < record->fact->count; i++)
            fprintf(stream, " %" PRIx64, record->fact->numbers[i]);
    } else if (record->kind == TRUTH_FORK) {
        fprintf(stream, " %d", record->parent_pid);
    } else {
        g_autofree char *text = g_strescape(record->text, "\"");
        if (record->kind == TRUTH_MAP)
            fprintf(stream, " %" PRIx64 " %" PRIx64 " %" PRIx64, record->address, record->size,
                    record->offset);
        fprintf(stream, " \"%s\"", text);
    }
    fputc('\n', stream);
}

char *parse_stated_ending(const char *text, struct pl_error *error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    g_autofree char *stated = without(REGEX("(?<= )[ \t]+"), lower);

    if (g_regex_match(REGEX("^((exit|signal) (0|[1-9][0-9]*)|timeout)$"), stated, 0, NULL))
        return g_steal_pointer(&stated);
    pl_fail(error, "expected `exit N`, `signal N` or `timeout`, not `%s`", text);
    return NULL;
}

bool ending_matches(const char *stated, const char *ended)
{
    return strcmp(stated, ended) == 0 ||
           (strcmp(stated, "timeout") == 0 && g_str_has_prefix(ended, stated));
}

struct truth_reader {
    char *path;
    FILE *stream;
    const struct pl_arch *arch;
    unsigned long line_number;
    char *rest; /* of the line */
    bool malformed;
    GArray *frames;
    struct fact fact;
    char *text;
    char line[MAX_LINE_SIZE];
};

static bool read_line(struct truth_reader *reader)
{
    do {
        reader->line_number++;
        if (!fgets(reader->line, sizeof(reader->line), reader->stream))
            return false;
        reader->malformed = !strchr(reader->line, '\n') && !feof(reader->stream);
        reader->rest = g_strstrip(reader->line);
    } while (!reader->rest[0] && !reader->malformed);
    return true;
}

static const char *take_word(struct truth_reader *reader)
{
    char *word = reader->rest, *end = word + strcspn(word, " \t");

    reader->rest = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

static uint64_t parse_number(struct truth_reader *reader, const char *word, unsigned base,
                             uint64_t limit)
{
    guint64 value = 0;

    reader->malformed |= !g_ascii_string_to_unsigned(word, base, 0, limit, &value, NULL);
    return value;
}

static uint64_t take_number(struct truth_reader *reader, unsigned base, uint64_t limit)
{
    return parse_number(reader, take_word(reader), base, limit);
}

static unsigned take_choice(struct truth_reader *reader, const char *const *choices)
{
    const char *word = take_word(reader);

    for (unsigned i = 0; choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    reader->malformed = true;
    return 0;
}

static bool take_mark(struct truth_reader *reader, char mark)
{
    bool is_there = reader->rest[0] == mark;

    reader->rest += is_there;
    return is_there;
}

static struct true_frame take_frame(struct truth_reader *reader)
{
    struct true_frame frame = {.is_optional = take_mark(reader, '?')};

    frame.is_return_address = !take_mark(reader, '=');
    char *next = reader->rest;
    for (; g_ascii_isxdigit(*next) && frame.address >> 60 == 0; next++)
        frame.address = frame.address << 4 | (*next <= '9' ? *next - '0' : (*next & 7) + 9);
    reader->malformed |= next == reader->rest;
    reader->rest = next;
    frame.may_be_last = take_mark(reader, '|');
    for (next = reader->rest; *reader->rest == ' ' || *reader->rest == '\t';)
        reader->rest++;
    reader->malformed |= next == reader->rest && *next;
    return frame;
}

static void take_frames(struct truth_reader *reader, struct truth_record *record)
{
    /* A frame takes two characters at least. */
    g_array_set_size(reader->frames, strlen(reader->rest) / 2 + 1);
    struct true_frame *frames = (struct true_frame *)reader->frames->data;
    unsigned count = 0;

    do
        frames[count++] = take_frame(reader);
    while (reader->rest[0] && !reader->malformed);
    record->frames = frames;
    record->frame_count = count;
    reader->malformed |= record->reachable > record->frame_count;
}

static const struct fact *take_fact(struct truth_reader *reader)
{
    struct fact *fact = &reader->fact;

    *fact = (struct fact){.kind = take_choice(reader, fact_kinds)};
    while (reader->rest[0] && fact->count < MAX_FACT_NUMBERS)
        fact->numbers[fact->count++] = take_number(reader, 16, UINT64_MAX);
    return fact;
}

static const char *take_text(struct truth_reader *reader)
{
    char *text = reader->rest;
    size_t length = strlen(text), backslashes = 0;

    reader->rest += length;
    while (backslashes + 2 < length && text[length - 2 - backslashes] == '\\')
        backslashes++;
    if (length < 2 || text[0] != '"' || text[length - 1] != '"' || backslashes % 2) {
        reader->malformed = true;
        return "";
    }
    text[length - 1] = '\0';
    g_free(reader->text);
    return reader->text = g_strcompress(text + 1);
}

static bool read_header(struct truth_reader *reader, struct pl_error *error)
{
    if (!read_line(reader) || strcmp(take_word(reader), TRUTH_MAGIC) != 0)
        return pl_fail(error, "%s: not a truth file", reader->path);

    const char *version = take_word(reader);
    if (parse_number(reader, version, 10, UINT_MAX) - 1 >= TRUTH_VERSION)
        return pl_fail(error, "%s: truth format %s is not one that this release reads",
                       reader->path, version);
    reader->arch = pl_arch_by_name(reader->rest);
    return reader->arch ||
           pl_fail(error, "%s: unknown architecture %s", reader->path, reader->rest);
}

struct truth_reader *truth_open(const char *path, struct pl_error *error)
{
    FILE *stream = fopen(path, "re");

    if (!stream) {
        pl_fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(TruthReader) reader = g_new0(struct truth_reader, 1);
    reader->path = g_strdup(path);
    reader->stream = stream;
    reader->frames = g_array_new(FALSE, FALSE, sizeof(struct true_frame));
    return read_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void truth_close(struct truth_reader *reader)
{
    fclose(reader->stream);
    g_array_unref(reader->frames);
    g_free(reader->text);
    g_free(reader->path);
    g_free(reader);
}

const struct pl_arch *truth_arch(const struct truth_reader *reader)
{
    return reader->arch;
}

bool truth_next(struct truth_reader *reader, struct truth_record *record, struct pl_error *error)
{
    if (!read_line(reader))
        return pl_fail(error, "%s: the file is cut short", reader->path);

    *record = (struct truth_record){.kind = take_choice(reader, kinds)};
    record->time = take_number(reader, 10, UINT64_MAX);
    record->pid = (int32_t)take_number(reader, 10, INT32_MAX);
    record->tid = (int32_t)take_number(reader, 10, INT32_MAX);
    if (record->kind == TRUTH_SAMPLE) {
        record->extent = take_choice(reader, extents);
        record->reachable = take_number(reader, 10, UINT_MAX);
        take_frames(reader, record);
    } else if (record->kind == TRUTH_ACCESS) {
        record->store = take_choice(reader, directions);
        record->address = take_number(reader, 16, UINT64_MAX);
        record->size = take_number(reader, 10, UINT_MAX);
        take_frames(reader, record);
    } else if (record->kind == TRUTH_FACT) {
        record->fact = take_fact(reader);
    } else if (record->kind == TRUTH_FORK) {
        record->parent_pid = (int32_t)take_number(reader, 10, INT32_MAX);
    } else {
        if (record->kind == TRUTH_MAP) {
            record->address = take_number(reader, 16, UINT64_MAX);
            record->size = take_number(reader, 16, UINT64_MAX);
            record->offset = take_number(reader, 16, UINT64_MAX);
        }
        record->text = take_text(reader);
    }
    return (!reader->malformed && !reader->rest[0]) ||
           pl_fail(error, "%s:%lu: malformed line", reader->path, reader->line_number);
}

bool truth_last(struct truth_reader *reader, struct truth_record *record, struct pl_error *error)
{
    enum {
        TAIL_SIZE = 128
    }; /* more than the last line takes */
    off_t first = ftello(reader->stream);

    if (fseeko(reader->stream, -TAIL_SIZE, SEEK_END) != 0 || ftello(reader->stream) <= first)
        fseeko(reader->stream, first, SEEK_SET);
    else if (!fgets(reader->line, sizeof(reader->line), reader->stream))
        return pl_fail(error, "%s: the file is cut short", reader->path);
    while (truth_next(reader, record, error))
        if (record->kind == TRUTH_END)
            return true;
    return false;
}
