/*
 * Nearly all of an answer to `script` is the same few frames over and over, and parsing them would
 * take longer than recording and unwinding together. So a line is cut at its frames, and each
 * distinct one is parsed only once.
 */
#include "harness/profilers/answer.h"

#include "harness/support/text.h"

#include <errno.h>

#define FRAMES "\"frames\""
#define TIME "\"time\""

/* When the frames that are remembered have this much text, they are forgotten. */
enum {
    MAX_REMEMBERED_SIZE = 4 << 20
};

struct known_frame {
    struct answer_frame public;
    struct known_frame *caller; /* what followed it last time, and so most likely will again */
    size_t length;
    char text[];
};

struct answer {
    char *path;
    FILE *stream;
    bool is_abbreviated;
    unsigned long line_number;
    char *buffer;
    size_t capacity;
    json_t *line;
    GPtrArray *frames, *last_frames; /* the present line's, and those of the line before */
    GPtrArray *remembered;
    GHashTable *by_text;
    size_t remembered_size;
    GString *rest; /* the present line, with no frames in it */
    /* The last of those that was parsed, and its text without the digits of its time. */
    json_t *model;
    char *model_text;
};

/* g_str_hash() takes a byte at a time. */
static unsigned hash_text(const void *text)
{
    size_t length = strlen(text);
    uint64_t hash = length, word;

    for (size_t at = 0; at + sizeof(word) <= length; at += sizeof(word)) {
        memcpy(&word, (const char *)text + at, sizeof(word));
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> 32 ^ g_str_hash((const char *)text + length - length % sizeof(word));
}

static void frame_free(void *frame)
{
    json_decref(((struct known_frame *)frame)->public.json);
    g_free(frame);
}

struct answer *answer_open(const char *path, struct pl_error *error)
{
    FILE *stream = fopen(path, "re");

    if (!stream) {
        pl_fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){
        .path = g_strdup(path),
        .stream = stream,
        .frames = g_ptr_array_new(),
        .last_frames = g_ptr_array_new(),
        .remembered = g_ptr_array_new_with_free_func(frame_free),
        .by_text = g_hash_table_new(hash_text, g_str_equal),
        .rest = g_string_new(NULL),
    };
    return answer;
}

void answer_expect_abbreviation(struct answer *answer)
{
    answer->is_abbreviated = true;
}

void answer_close(struct answer *answer)
{
    fclose(answer->stream);
    json_decref(answer->line);
    free(answer->buffer);
    g_ptr_array_unref(answer->frames);
    g_ptr_array_unref(answer->last_frames);
    g_ptr_array_unref(answer->remembered);
    g_hash_table_unref(answer->by_text);
    g_string_free(answer->rest, TRUE);
    json_decref(answer->model);
    g_free(answer->model_text);
    g_free(answer->path);
    g_free(answer);
}

/* Takes over the reference. */
static struct known_frame *remember(struct answer *answer, json_t *json, const char *text,
                                    size_t length)
{
    struct known_frame *frame = g_malloc0(sizeof(*frame) + length + 1);

    frame->public.json = json;
    frame->public.has_address = member_address(json, "address", &frame->public.address);
    frame->public.is_inlined = json_is_true(json_object_get(json, "inlined"));
    frame->length = length;
    memcpy(frame->text, text, length);
    g_ptr_array_add(answer->remembered, frame);
    answer->remembered_size += sizeof(*frame) + length;
    return frame;
}

/* The frame that text starts with, or NULL. One with a brace inside is found only as a caller. */
static struct known_frame *frame_at(struct answer *answer, char *text,
                                    const struct known_frame *callee)
{
    if (callee && callee->caller &&
        strncmp(text, callee->caller->text, callee->caller->length) == 0)
        return callee->caller;

    char *end = strchr(text, '}');
    if (!end)
        return NULL;
    char next = *++end;
    *end = '\0';
    struct known_frame *frame = g_hash_table_lookup(answer->by_text, text);
    *end = next;
    if (frame)
        return frame;

    json_error_t parsed;
    json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, &parsed);
    if (!json)
        return NULL;
    frame = remember(answer, json, text, parsed.position);
    g_hash_table_insert(answer->by_text, frame->text, frame);
    return frame;
}

static char *past_spaces(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* Steps past a character and the spaces around it, if it is next. */
static bool take_mark(char **text, char mark)
{
    *text = past_spaces(*text);
    if (**text != mark)
        return false;
    *text = past_spaces(*text + 1);
    return true;
}

/* What is left of a line mostly differs from the last only in its time. */
static json_t *parse_rest(struct answer *answer)
{
    char *rest = answer->rest->str, *key = strstr(rest, TIME), *end;
    char *digits = key ? key + strlen(TIME) : NULL;

    if (!key || !take_mark(&digits, ':') || *digits < '1' || *digits > '9' || strstr(digits, TIME))
        return json_loads(rest, 0, NULL);
    json_int_t time = g_ascii_strtoll(digits, &end, 10);
    g_autofree char *text = g_strdup(rest);
    memmove(text + (digits - rest), end, strlen(end) + 1);
    if (time == G_MAXINT64 || g_strcmp0(text, answer->model_text) != 0) {
        json_t *line = json_loads(rest, 0, NULL);
        if (json_integer_value(json_object_get(line, "time")) != time)
            return line;
        json_decref(answer->model);
        g_free(answer->model_text);
        answer->model = line;
        answer->model_text = g_steal_pointer(&text);
    }

    json_t *line = json_copy(answer->model);
    json_object_set_new_nocheck(line, "time", json_integer(time));
    return line;
}

static bool repeat_frames(struct answer *answer, uint64_t count)
{
    GPtrArray *frames = answer->frames, *last = answer->last_frames;

    if (!answer->is_abbreviated || count > last->len)
        return false;
    g_ptr_array_set_size(frames, (int)(frames->len + count));
    for (size_t i = 1; i <= count; i++)
        frames->pdata[frames->len - i] = last->pdata[last->len - i];
    return true;
}

static json_t *with_frames(const struct answer *answer, json_t *line)
{
    json_t *frames = json_array();

    for (unsigned i = 0; i < answer->frames->len; i++)
        json_array_append(frames, ((struct answer_frame *)answer->frames->pdata[i])->json);
    json_object_set_new_nocheck(line, "frames", frames);
    return line;
}

/* Parses the frames, and then the rest of the line with an empty array in their place. NULL if the
 * line does not have that shape. */
static json_t *parse_in_parts(struct answer *answer)
{
    char *key = strstr(answer->buffer, FRAMES), *text = key ? key + strlen(FRAMES) : NULL;

    if (!key || memchr(answer->buffer + 1, '{', MAX(key - answer->buffer, 1) - 1) ||
        !take_mark(&text, ':') || !take_mark(&text, '['))
        return NULL;
    g_string_append_len(g_string_truncate(answer->rest, 0), answer->buffer, text - answer->buffer);

    struct known_frame *callee = NULL;
    do {
        if (*text >= '1' && *text <= '9') {
            if (!repeat_frames(answer, g_ascii_strtoull(text, &text, 10)))
                return NULL;
            break;
        }
        struct known_frame *frame = frame_at(answer, text, callee);
        if (!frame)
            return NULL;
        if (callee)
            callee->caller = frame;
        g_ptr_array_add(answer->frames, callee = frame);
        text += frame->length;
    } while (take_mark(&text, ','));
    if (*text != ']' || strstr(text, FRAMES))
        return NULL;

    g_string_append(answer->rest, text);
    return with_frames(answer, parse_rest(answer));
}

/* A number that cannot stand for frames is left as a frame, which answer_has_frames() refuses. */
static json_t *parse_whole(struct answer *answer, json_error_t *problem)
{
    json_t *line = json_loads(answer->buffer, 0, problem),
           *frames = json_object_get(line, "frames");
    json_t *frame;
    size_t index;

    g_ptr_array_set_size(answer->frames, 0);
    answer->remembered_size += strlen(answer->buffer);
    json_array_foreach(frames, index, frame)
    {
        if (index + 1 == json_array_size(frames) && json_is_integer(frame) &&
            repeat_frames(answer, json_integer_value(frame)))
            return with_frames(answer, line);
        g_ptr_array_add(answer->frames, remember(answer, json_incref(frame), "", 0));
    }
    return line;
}

static void forget_all_but_last_frames(struct answer *answer)
{
    g_autoptr(GPtrArray) forgotten = answer->remembered;

    g_hash_table_remove_all(answer->by_text);
    answer->remembered = g_ptr_array_new_with_free_func(frame_free);
    for (unsigned i = 0; i < answer->last_frames->len; i++) {
        const struct answer_frame *frame = answer->last_frames->pdata[i];
        answer->last_frames->pdata[i] = remember(answer, json_incref(frame->json), "", 0);
    }
    answer->remembered_size = 0;
}

bool answer_next(struct answer *answer, json_t **line, struct pl_error *error)
{
    json_error_t problem;
    GPtrArray *spare = answer->last_frames;

    g_clear_pointer(&answer->line, json_decref);
    answer->last_frames = answer->frames;
    answer->frames = spare;
    g_ptr_array_set_size(answer->frames, 0);
    *line = NULL;
    do {
        answer->line_number++;
        if (getline(&answer->buffer, &answer->capacity, answer->stream) < 0)
            return true;
    } while (!g_strchomp(answer->buffer)[0]);

    if (answer->remembered_size > MAX_REMEMBERED_SIZE)
        forget_all_but_last_frames(answer);
    answer->line = parse_in_parts(answer) ?: parse_whole(answer, &problem);
    if (!json_is_object(answer->line))
        return pl_fail(error, "%s:%lu: the profiler's answer is not a JSON object%s%s",
                       answer->path, answer->line_number, answer->line ? "" : ": ",
                       answer->line ? "" : problem.text);
    *line = answer->line;
    return true;
}

struct answer_frame *const *answer_frames(const struct answer *answer)
{
    return (struct answer_frame *const *)answer->frames->pdata;
}

static bool malformed(const struct answer *answer, const char *lack, struct pl_error *error)
{
    return pl_fail(error, "%s:%lu: the profiler's answer is malformed: %s", answer->path,
                   answer->line_number, lack);
}

bool answer_has_frames(const struct answer *answer, const json_t *line, struct pl_error *error)
{
    const json_t *frames = json_object_get(line, "frames"), *time = json_object_get(line, "time");

    if (!json_is_array(frames))
        return malformed(answer, "it has no array `frames`", error);
    if (time && !json_is_integer(time) && !json_is_null(time))
        return malformed(answer, "its `time` is not a whole number of nanoseconds", error);
    for (size_t i = 0; i < answer->frames->len; i++)
        if (!((const struct answer_frame *)answer->frames->pdata[i])->has_address)
            return malformed(answer, "a frame has no `address`, in hexadecimal or as a number",
                             error);
    return true;
}

bool answer_has_access(const struct answer *answer, const json_t *line, uint64_t *address,
                       struct pl_error *error)
{
    const json_t *access = json_object_get(line, "access");

    if (!answer_has_frames(answer, line, error))
        return false;
    if (!member_address(json_array_get(json_object_get(line, "frames"), 0), "address", address))
        return malformed(answer, "its `frames` is empty", error);
    if (!json_is_null(access) && !json_object_get(access, "type"))
        return malformed(answer, "it has no `access` with a `type`, which may be null", error);
    return !member_text(access, "type") || json_is_integer(json_object_get(access, "offset")) ||
           malformed(answer, "its `access` has a `type` but no `offset`", error);
}

long answer_tell(const struct answer *answer)
{
    return ftell(answer->stream);
}

void answer_seek(struct answer *answer, long position)
{
    fseek(answer->stream, position, SEEK_SET);
}

const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool member_address(const json_t *object, const char *key, uint64_t *address)
{
    const json_t *value = json_object_get(object, key);

    *address = (uint64_t)json_integer_value(value);
    return json_is_integer(value) ||
           (json_is_string(value) && parse_address(json_string_value(value), address));
}
