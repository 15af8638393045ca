#include "harness/views/symbolize/batch.h"

#include "harness/support/text.h"
#include "harness/views/threads.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_QUESTIONS = 1 << 17,
    WORTH_THREADS = 4096,
    MAX_LINE = 256, /* the rest of a longer one is dropped */
    BLOCK_SIZE = 64 << 10,
};

struct address_question {
    uint64_t address;
    uint32_t index;
    bool valid;
};

struct address_reply {
    const GString *text;
    size_t start, length;
};

/* The addresses that one thread answers. It loads only the units that they fall in. */
struct slice {
    uint64_t lowest;
    struct answerer answerer;
    GArray *questions;
    struct address_reply *replies; /* of all slices, by index */
};

struct batch {
    struct slice slices[MAX_THREADS];
    unsigned slice_count;
    GArray *questions;
    bool all_valid;
};

static void add_slice(struct batch *batch, struct pl_image *image, const struct answer_style *style,
                      uint64_t lowest)
{
    struct slice *slice = &batch->slices[batch->slice_count++];

    slice->lowest = lowest;
    slice->questions = g_array_new(FALSE, FALSE, sizeof(struct address_question));
    answerer_init(&slice->answerer, image, style);
}

struct batch *batch_new(const char *path, const char *sysroot, const struct answer_style *style,
                        struct pl_error *error)
{
    struct pl_image *image = pl_image_open(path, sysroot, error);

    if (!image)
        return NULL;
    struct batch *batch = g_new0(struct batch, 1);
    batch->all_valid = true;
    batch->questions = g_array_new(FALSE, FALSE, sizeof(struct address_question));
    add_slice(batch, image, style, 0);
    return batch;
}

void batch_free(struct batch *batch)
{
    for (unsigned i = 0; i < batch->slice_count; i++) {
        answerer_clear(&batch->slices[i].answerer);
        g_array_unref(batch->slices[i].questions);
    }
    g_array_unref(batch->questions);
    g_free(batch);
}

bool batch_was_valid(const struct batch *batch)
{
    return batch->all_valid;
}

void batch_add(struct batch *batch, const char *text)
{
    struct address_question question = {.index = batch->questions->len};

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
    const struct address_question *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void *answer_slice(void *data)
{
    struct slice *slice = data;
    GString *out = g_string_truncate(slice->answerer.out, 0);

    g_array_sort(slice->questions, compare_questions);
    for (unsigned i = 0; i < slice->questions->len; i++) {
        const struct address_question *question =
            &g_array_index(slice->questions, struct address_question, i);
        size_t start = out->len;
        answerer_append(&slice->answerer, question->address, question->valid);
        slice->replies[question->index] = (struct address_reply){out, start, out->len - start};
    }
    g_array_set_size(slice->questions, 0);
    return NULL;
}

/* The boundaries come from some of the first large batch, and stay, so that only the units that
 * straddle one are loaded twice. */
static void divide(struct batch *batch, unsigned count)
{
    const struct answerer *first = &batch->slices[0].answerer;
    struct address_question some[1024];

    for (size_t i = 0; i < G_N_ELEMENTS(some); i++)
        some[i] = g_array_index(batch->questions, struct address_question,
                                i * batch->questions->len / G_N_ELEMENTS(some));
    qsort(some, G_N_ELEMENTS(some), sizeof(some[0]), compare_questions);
    for (unsigned i = 1; i < count; i++)
        add_slice(batch, pl_image_share(first->image), first->style,
                  some[i * G_N_ELEMENTS(some) / count].address);
}

void batch_answer(struct batch *batch)
{
    unsigned count = batch->questions->len;
    g_autofree struct address_reply *replies = g_new(struct address_reply, count);
    struct slice *slices = batch->slices;

    if (count >= WORTH_THREADS && batch->slice_count == 1)
        divide(batch, thread_count());
    for (unsigned i = 0; i < count; i++) {
        const struct address_question *question =
            &g_array_index(batch->questions, struct address_question, i);
        struct slice *slice = slices + batch->slice_count - 1;
        while (slice->lowest > question->address)
            slice--;
        g_array_append_vals(slice->questions, question, 1);
        replies[i] = (struct address_reply){.text = slice->answerer.out};
    }
    for (unsigned i = 0; i < batch->slice_count; i++)
        slices[i].replies = replies;
    if (count >= WORTH_THREADS)
        run_together(answer_slice, slices, sizeof(*slices), batch->slice_count);
    else
        for (unsigned i = 0; i < batch->slice_count; i++)
            answer_slice(&slices[i]);

    for (const struct address_reply *reply = replies; reply < replies + count; reply++)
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
