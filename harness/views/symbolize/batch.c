#include "harness/views/symbolize/batch.h"

#include "harness/support/text.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_QUESTIONS = 1 << 17,
    WORTH_A_THREAD = 4096,
    MAX_LINE = 256, /* the rest of a longer one is dropped */
    BLOCK_SIZE = 64 << 10,
};

struct question {
    uint64_t address;
    uint32_t index;
    bool valid;
};

struct reply {
    const GString *text;
    size_t start, length;
};

/* An image serves one thread, so each half has its own, and loads only the units that it needs. */
struct half {
    struct answerer answerer;
    GArray *questions;
    struct reply *replies; /* of both halves, by index */
};

struct batch {
    const char *path, *sysroot;
    struct half low, high;
    uint64_t boundary; /* the lowest address of the high half, once there is one */
    GArray *questions;
    bool all_valid;
};

G_LOCK_DEFINE_STATIC(warnings);

/* Both halves meet the same faults of the file. */
static void warn_once(void *said, const char *message)
{
    G_LOCK(warnings);
    if (g_hash_table_add(said, g_strdup(message)))
        say("warning: %s", message);
    G_UNLOCK(warnings);
}

struct batch *batch_new(const char *path, const char *sysroot, const struct answer_style *style,
                        struct pl_error *error)
{
    struct batch batch = {.path = path, .sysroot = sysroot, .all_valid = true};

    pl_set_log_handler(warn_once, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
    if (!answerer_open(&batch.low.answerer, path, sysroot, style, error))
        return NULL;
    batch.questions = g_array_new(FALSE, FALSE, sizeof(struct question));
    return g_memdup2(&batch, sizeof(batch));
}

void batch_free(struct batch *batch)
{
    answerer_close(&batch->low.answerer);
    answerer_close(&batch->high.answerer);
    g_array_unref(batch->questions);
    g_free(batch);
}

bool batch_was_valid(const struct batch *batch)
{
    return batch->all_valid;
}

void batch_add(struct batch *batch, const char *text)
{
    struct question question = {.index = batch->questions->len};

    question.valid = parse_address(text, &question.address);
    if (!question.valid) {
        say("not a hexadecimal address: %s", text);
        question.address = 0;
        batch->all_valid = false;
    }
    g_array_append_val(batch->questions, question);
}

static int compare_questions(const void *left, const void *right)
{
    const struct question *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void *answer_half(void *data)
{
    struct half *half = data;
    GString *out = g_string_truncate(half->answerer.out, 0);

    g_array_sort(half->questions, compare_questions);
    for (unsigned i = 0; i < half->questions->len; i++) {
        const struct question *question = &g_array_index(half->questions, struct question, i);
        size_t start = out->len;
        answerer_append(&half->answerer, question->address, question->valid);
        half->replies[question->index] = (struct reply){out, start, out->len - start};
    }
    return NULL;
}

/* The boundary is the median of some of the first large batch, and stays, so that no unit but one
 * is loaded twice. */
static void open_high_half(struct batch *batch)
{
    struct question some[255];
    struct pl_error ignored;

    for (size_t i = 0; i < G_N_ELEMENTS(some); i++)
        some[i] = g_array_index(batch->questions, struct question,
                                i * batch->questions->len / G_N_ELEMENTS(some));
    qsort(some, G_N_ELEMENTS(some), sizeof(some[0]), compare_questions);
    batch->boundary = some[G_N_ELEMENTS(some) / 2].address;
    answerer_open(&batch->high.answerer, batch->path, batch->sysroot, batch->low.answerer.style,
                  &ignored);
}

static void answer_halves(struct batch *batch)
{
    GThread *helper = NULL;

    if (batch->high.questions->len >= WORTH_A_THREAD / 4)
        helper = g_thread_try_new("symbolize", answer_half, &batch->high, NULL);
    answer_half(&batch->low);
    if (helper)
        g_thread_join(helper);
    else if (batch->high.questions->len)
        answer_half(&batch->high);
}

void batch_answer(struct batch *batch)
{
    unsigned count = batch->questions->len;
    g_autofree struct reply *replies = g_new0(struct reply, count);
    g_autoptr(GArray) low = g_array_new(FALSE, FALSE, sizeof(struct question));
    g_autoptr(GArray) high = g_array_new(FALSE, FALSE, sizeof(struct question));

    if (count >= WORTH_A_THREAD && !batch->high.answerer.image && g_get_num_processors() > 1)
        open_high_half(batch);
    for (unsigned i = 0; i < count; i++) {
        const struct question *question = &g_array_index(batch->questions, struct question, i);
        bool is_high = batch->high.answerer.image && question->address >= batch->boundary;
        g_array_append_vals(is_high ? high : low, question, 1);
    }
    batch->low.questions = low;
    batch->high.questions = high;
    batch->low.replies = batch->high.replies = replies;
    answer_halves(batch);

    for (const struct reply *reply = replies; reply < replies + count; reply++)
        fwrite_unlocked(reply->text->str + reply->start, 1, reply->length, stdout);
    fflush(stdout);
    g_array_set_size(batch->questions, 0);
}

static void end_line(struct batch *batch, GString *line)
{
    if (g_strstrip(line->str)[0])
        batch_add(batch, line->str);
    g_string_truncate(line, 0);
}

/* line holds what has come since the last newline. */
static void add_block(struct batch *batch, GString *line, const char *at, const char *end)
{
    for (;;) {
        const char *newline = memchr(at, '\n', end - at);
        g_string_append_len(line, at,
                            MIN((newline ? newline : end) - at, MAX_LINE - (int)line->len));
        if (!newline)
            return;
        end_line(batch, line);
        at = newline + 1;
    }
}

static bool has_more(int descriptor)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) > 0;
}

bool batch_answer_lines(struct batch *batch, int descriptor, struct pl_error *error)
{
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    g_autoptr(GString) line = g_string_new(NULL);
    ssize_t size = 0;

    while (!ferror(stdout) && (size = read(descriptor, block, BLOCK_SIZE)) > 0) {
        add_block(batch, line, block, block + size);
        if (batch->questions->len >= MAX_QUESTIONS || !has_more(descriptor))
            batch_answer(batch);
    }
    if (size < 0)
        return pl_fail(error, "standard input: %s", g_strerror(errno));
    end_line(batch, line);
    batch_answer(batch);
    return true;
}
