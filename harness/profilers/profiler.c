#include "harness/profilers/profiler.h"

#include "harness/profilers/adapter.h"
#include "harness/support/output_file.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

bool profiler_is_ours(const struct profiler *profiler)
{
    return strcmp(profiler->adapter->name, "plumbline") == 0;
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

/* A profiler that cannot write may say anything, or end well with half of its answer. So the place
 * is tried afterwards, which leaves *error alone if it will do. */
static bool has_room(const char *answer, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;
    g_autofree char *path = g_strconcat(answer, ".room", NULL);
    static const char block[16 << 10];
    struct rlimit limit;
    struct stat status;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && stat(answer, &status) == 0 &&
        (rlim_t)status.st_size >= limit.rlim_cur)
        return pl_fail(error, "%s: cannot write: %s", answer, g_strerror(EFBIG));
    if (!output_file_open(&file, path, error))
        return false;
    fwrite(block, 1, sizeof(block), file.stream);
    return output_file_flush(&file, error);
}

static uint64_t input_size(const struct question *question)
{
    g_autofree char *truth = question->recording ? question_truth(question) : NULL;
    const char *const inputs[] = {question->recording, truth, question->binary};
    struct stat status;
    uint64_t size = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        if (inputs[i] && stat(inputs[i], &status) == 0)
            size += status.st_size;
    return size;
}

enum reply profiler_ask(const struct profiler *profiler, const struct question *question,
                        struct answer **answer, struct pl_error *error)
{
    struct profiler asked = *profiler;

    asked.input_size = input_size(question);
    enum reply reply = profiler->adapter->ask(&asked, question, error);

    if (reply != REPLY_UNABLE && !has_room(question->output, error))
        return REPLY_TROUBLE;
    if (reply != REPLY_ANSWERED)
        return reply;
    unsigned lacking = question->needs && !profiler_is_ours(profiler)
                           ? question->needs & details_lacking(question->output)
                           : 0;
    if (lacking)
        return unable(error, "%s", describe_lack(lacking));
    *answer = answer_open(question->output, error);
    if (*answer && question->may_abbreviate)
        answer_expect_abbreviation(*answer);
    return *answer ? REPLY_ANSWERED : REPLY_FAILED;
}
