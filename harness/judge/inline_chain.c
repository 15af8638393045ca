#include "harness/judge/inline_chain.h"

#include "harness/judge/stacks.h"
#include "harness/profilers/answer.h"
#include "harness/support/text.h"

static unsigned given_line(const json_t *frame)
{
    return (unsigned)json_integer_value(json_object_get(frame, "line"));
}

/* Tools join a file's name to its folders in many ways, and may move the root. So only the name and
 * the folder that holds it are compared, and the folder only if both give it. */
static bool is_same_source(const char *given, const char *truth)
{
    g_autofree char *a = g_canonicalize_filename(given, "/"),
                    *b = g_canonicalize_filename(truth, "/");

    for (int part = 0; part < 2; part++) {
        char *last_a = strrchr(a, '/'), *last_b = strrchr(b, '/');

        if (!last_a || !last_b)
            return true;
        if (strcmp(last_a, last_b) != 0)
            return false;
        *last_a = *last_b = '\0';
    }
    return true;
}

/* What either side does not know contradicts nothing. */
static const char *line_problem(const json_t *frame, struct source_line truth)
{
    const char *file = member_text(frame, "file");

    if (!truth.line)
        return NULL;
    if (file && file[0] && file[0] != '?' && truth.file && !is_same_source(file, truth.file))
        return "a frame has the wrong file";
    return given_line(frame) && given_line(frame) != truth.line ? "a frame has the wrong line"
                                                                : NULL;
}

/* An instruction may have several rows in the line table, and each of them is its line. */
static const char *place_problem(const struct source_place *source, unsigned index,
                                 const json_t *frame)
{
    const char *problem = line_problem(frame, source->frames[index].at);

    for (unsigned i = 0; problem && index == 0 && i < source->row_count; i++)
        if (source->rows[i].line && !line_problem(frame, source->rows[i]))
            return NULL;
    return problem;
}

static bool is_named(const struct chain_subject *subject, unsigned index, const char *name)
{
    return !name ||
           is_name_of_frame(subject->names, &subject->place, &subject->source->frames[index], name);
}

/* The real frame's name is the stack judge's concern. A function that is marked as artificial asks
 * to be shown as its caller, so it may be left out. */
const char *chain_problem(const struct chain_subject *subject, const json_t *frames)
{
    const struct source_place *source = subject->source;
    size_t given = 0, last_given = json_array_size(frames) - 1;
    unsigned last = source->frame_count - 1;
    const char *problem = NULL;

    for (unsigned index = 0; index < last; index++) {
        const json_t *frame = json_array_get(frames, given);

        if (given < last_given && is_named(subject, index, member_text(frame, "function"))) {
            problem = problem ?: place_problem(source, index, frame);
            given++;
        } else if (!source->frames[index].is_artificial) {
            return last_given < last   ? "an inlined frame is left out"
                   : last_given > last ? "there is an inlined frame too many"
                                       : "an inlined frame has the wrong name";
        }
    }
    if (given < last_given)
        return "there is an inlined frame too many";
    return problem ?: place_problem(source, last, json_array_get(frames, given));
}

const char *flat_problem(const struct chain_subject *subject, const json_t *frames)
{
    const json_t *frame = json_array_get(frames, json_array_size(frames) - 1);

    return place_problem(subject->source, 0, frame)
               ? place_problem(subject->source, subject->source->frame_count - 1, frame)
               : NULL;
}

static bool is_entered(const struct chain_subject *subject, unsigned index,
                       const struct true_place *function)
{
    g_autoptr(GPtrArray) symbols = true_place_symbols(function);

    for (unsigned i = 0; i < symbols->len; i++)
        if (is_named(subject, index, symbols->pdata[i]))
            return true;
    return false;
}

static bool is_same_function(const struct source_frame *a, const struct source_frame *b)
{
    return g_strcmp0(a->name, b->name) == 0 && g_strcmp0(a->linkage_name, b->linkage_name) == 0;
}

bool entered_is_usable(const struct chain_subject *subject, const struct entered *entered)
{
    const struct source_place *source = subject->source;

    /* The hooks do not always tell a function that is inlined into itself from its exit. */
    for (unsigned i = 0; i < source->frame_count; i++)
        for (unsigned j = 0; j < i; j++)
            if (is_same_function(&source->frames[i], &source->frames[j]))
                return false;
    for (unsigned i = 0; i < entered->count; i++)
        if (!entered->functions[i].function ||
            entered->functions[i].function->address != entered->functions[i].address)
            return false;

    /* The frame's own function may not be instrumented, or may have been entered in another part.
     */
    g_autofree char *own =
        entered->count ? without_suffixes(entered->functions[0].function->name) : NULL;
    return own && is_name_of_place(subject->names, &subject->place, own);
}

bool source_agrees_with_entered(const struct chain_subject *subject, const struct entered *entered,
                                GHashTable *instrumented)
{
    unsigned next = 1;

    for (unsigned index = subject->source->frame_count - 1; index-- > 0;) {
        const struct source_frame *frame = &subject->source->frames[index];

        if (next < entered->count && is_entered(subject, index, &entered->functions[next]))
            next++;
        else if (g_hash_table_contains(instrumented, frame->linkage_name ?: frame->name))
            return false;
    }
    return next + entered->calls_hook >= entered->count;
}

bool frames_agree_with_entered(const struct chain_subject *subject, const json_t *frames,
                               const struct entered *entered)
{
    size_t count = json_array_size(frames);

    for (size_t i = 1; i < MIN(count, entered->count); i++) {
        const char *name = member_text(json_array_get(frames, count - 1 - i), "function");

        if (!name || !is_name_of_place(subject->names, &entered->functions[i], name))
            return false;
    }
    return count == entered->count || count + entered->calls_hook == entered->count;
}

static void append_frame(GString *text, const char *name, const char *file, unsigned line)
{
    g_autofree char *readable = demangled(name ?: "?");
    const char *base = file ? strrchr(file, '/') ?: file : NULL;

    append_printable(text, readable);
    if (base) {
        while (base > file && base[-1] != '/')
            base--;
        append_printable(g_string_append(text, " at "), base);
        g_string_append_printf(text, ":%u", line);
    }
    g_string_append_c(text, '\n');
}

char *describe_source_chain(const struct source_place *source)
{
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; i < source->frame_count; i++) {
        const struct source_frame *frame = &source->frames[i];
        append_frame(text, frame->linkage_name ?: frame->name, frame->at.file, frame->at.line);
    }
    return g_string_free(text, FALSE);
}

char *describe_given_chain(const json_t *frames)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        append_frame(text, given_name(frame), member_text(frame, "file"), given_line(frame));
    }
    return g_string_free(text, FALSE);
}

char *describe_entered_chain(const struct entered *entered)
{
    GString *text = g_string_new(NULL);

    for (unsigned i = entered->count; i-- > 0;)
        append_frame(text, entered->functions[i].function->name, NULL, 0);
    return g_string_free(text, FALSE);
}
