#include "harness/profilers/profiler.h"

#include "harness/profilers/adapter.h"
#include "harness/support/text.h"

#include <errno.h>

struct answer {
    char *path;
    FILE *stream;
    unsigned long line_number;
    char *buffer;
    size_t capacity;
    json_t *line;
};

bool profiler_is_ours(const struct profiler *profiler)
{
    return strcmp(profiler->adapter->name, "plumbline") == 0;
}

struct answer *answer_open(const char *path, struct pl_error *error)
{
    FILE *stream = fopen(path, "re");

    if (!stream) {
        pl_fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){.path = g_strdup(path), .stream = stream};
    return answer;
}

unsigned details_lacking(const char *path)
{
    struct pl_error ignored;
    g_autoptr(Answer) answer = answer_open(path, &ignored);
    unsigned given = 0;
    bool any_frame = false;
    json_t *line, *frame;
    size_t index;

    while (answer && given != DETAIL_ALL && answer_next(answer, &line, &ignored) && line)
        json_array_foreach(json_object_get(line, "frames"), index, frame)
        {
            any_frame = true;
            if (json_object_get(frame, "function") || json_object_get(frame, "symbol"))
                given |= DETAIL_NAMES;
            given |= json_object_get(frame, "line") ? DETAIL_LINES : 0;
            given |= json_object_get(frame, "inlined") ? DETAIL_INLINES : 0;
        }
    return any_frame ? DETAIL_ALL & ~given : 0;
}

const char *describe_lack(unsigned details)
{
    return details & DETAIL_NAMES     ? "the profiler gives no names"
           : details & DETAIL_INLINES ? "the profiler gives no inlined frames"
                                      : "the profiler gives no lines";
}

enum reply profiler_ask(const struct profiler *profiler, const struct question *question,
                        struct answer **answer, struct pl_error *error)
{
    enum reply reply = profiler->adapter->ask(profiler, question, error);

    if (reply != REPLY_ANSWERED)
        return reply;
    unsigned lacking = question->needs && !profiler_is_ours(profiler)
                           ? question->needs & details_lacking(question->output)
                           : 0;
    if (lacking)
        return unable(error, "%s", describe_lack(lacking));
    *answer = answer_open(question->output, error);
    return *answer ? REPLY_ANSWERED : REPLY_FAILED;
}

bool answer_next(struct answer *answer, json_t **line, struct pl_error *error)
{
    json_error_t problem;

    g_clear_pointer(&answer->line, json_decref);
    *line = NULL;
    do {
        answer->line_number++;
        if (getline(&answer->buffer, &answer->capacity, answer->stream) < 0)
            return true;
    } while (!g_strchomp(answer->buffer)[0]);

    answer->line = json_loads(answer->buffer, 0, &problem);
    if (!json_is_object(answer->line))
        return pl_fail(error, "%s:%lu: the profiler's answer is not a JSON object%s%s",
                       answer->path, answer->line_number, answer->line ? "" : ": ",
                       answer->line ? "" : problem.text);
    *line = answer->line;
    return true;
}

long answer_tell(const struct answer *answer)
{
    return ftell(answer->stream);
}

void answer_seek(struct answer *answer, long position)
{
    fseek(answer->stream, position, SEEK_SET);
}

void answer_close(struct answer *answer)
{
    fclose(answer->stream);
    json_decref(answer->line);
    free(answer->buffer);
    g_free(answer->path);
    g_free(answer);
}

const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool member_address(const json_t *object, const char *key, uint64_t *address)
{
    const char *text = member_text(object, key);
    return text && parse_address(text, address);
}
