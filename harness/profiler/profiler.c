#include "harness/profiler/profiler.h"

#include "harness/base/text.h"

#include <errno.h>

struct answer {
    char *path;
    FILE *stream;
    unsigned long line_number;
    char *buffer;
    size_t capacity;
    json_t *line;
};

enum reply profiler_ask(const struct profiler *profiler, const struct question *question,
                        struct answer **answer, struct pl_error *error)
{
    enum reply reply = profiler->adapter->ask(profiler, question, error);

    if (reply != REPLY_ANSWERED)
        return reply;
    FILE *stream = fopen(question->output, "re");
    if (!stream) {
        pl_fail(error, "%s: %s", question->output, g_strerror(errno));
        return REPLY_FAILED;
    }
    *answer = g_new(struct answer, 1);
    **answer = (struct answer){.path = g_strdup(question->output), .stream = stream};
    return REPLY_ANSWERED;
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
