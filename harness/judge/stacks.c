#include "harness/judge/stacks.h"

#include "harness/judge/defensible.h"
#include "harness/judge/judge.h"
#include "harness/support/text.h"

#include <inttypes.h>

/* So many frames are shown past the first that differs. */
enum {
    SHOWN_BEYOND = 12
};

const char *const stack_score_names[STACK_SCORE_COUNT] = {"exact",       "truncated", "wrong",
                                                          "beyond_copy", "unjudged",  "missing"};

const char *const stack_score_meanings[STACK_SCORE_COUNT] = {
    [STACK_BEYOND_COPY] = "right as far as the copy of the stack reaches",
    [STACK_UNJUDGED] = "with no sure truth",
    [STACK_MISSING] = "left out by the profiler",
};

struct stack_reader {
    struct truth_reader *truth;
    struct answer *answer;
    unsigned max_stack;
    json_t *ahead;     /* a line that was read, but is for a later sample */
    GHashTable *notes; /* by tid */
    uint32_t maps_version;
    char *note;
    GArray *chosen_frames;
    struct stack_case present;
    fact_listener *listener;
    void *listener_data;
};

bool stack_reader_continue(struct stack_reader *reader, const char *truth, struct answer *answer,
                           struct pl_error *error)
{
    g_clear_pointer(&reader->truth, truth_close);
    true_maps_clear(reader->present.maps);
    reader->answer = answer;
    reader->ahead = NULL;
    reader->truth = truth_open(truth, error);
    return reader->truth;
}

struct stack_reader *stack_reader_open(const char *truth, struct answer *answer, unsigned max_stack,
                                       struct pl_error *error)
{
    g_autoptr(StackReader) reader = g_new(struct stack_reader, 1);

    *reader = (struct stack_reader){
        .max_stack = max_stack,
        .notes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .chosen_frames = g_array_new(FALSE, FALSE, sizeof(struct true_frame)),
        .present = {.maps = true_maps_new(), .names = true_names_new()},
    };
    return stack_reader_continue(reader, truth, answer, error) ? g_steal_pointer(&reader) : NULL;
}

void stack_reader_close(struct stack_reader *reader)
{
    g_clear_pointer(&reader->truth, truth_close);
    g_hash_table_unref(reader->notes);
    true_names_free(reader->present.names);
    true_maps_free(reader->present.maps);
    g_array_unref(reader->chosen_frames);
    g_free(reader->note);
    g_free(reader);
}

void stack_reader_listen(struct stack_reader *reader, fact_listener *listener, void *data)
{
    reader->listener = listener;
    reader->listener_data = data;
}

bool frame_is_inlined(const json_t *frame)
{
    return json_is_true(json_object_get(frame, "inlined"));
}

const char *given_name(const json_t *frame)
{
    return member_text(frame, "function") ?: member_text(frame, "symbol");
}

const char *source_name_of_frame(const struct stack_case *stack, const json_t *frame,
                                 unsigned depth)
{
    const char *given = given_name(frame);

    if (!given || frame_is_inlined(frame) || depth >= stack->agreed)
        return given;

    struct true_place place =
        true_maps_find(stack->maps, stack->truth.pid, frame_to_name(&stack->truth, depth));
    if (!place.file || is_stand_in(&place, given))
        return given;
    return source_name_of_place(stack->names, &place) ?: given;
}

/* A signal trampoline, or a return address that no call left, may be named by its own address, or
 * like any caller by the byte before. */
static bool has_name(const struct stack_case *stack, const char *name)
{
    struct true_frame frames[] = {stack->truth.frames[stack->agreed],
                                  frame_to_name(&stack->truth, stack->agreed)};

    frames[1].is_return_address &= !frames[1].is_optional;
    for (size_t i = 0; name && i < G_N_ELEMENTS(frames); i++) {
        struct true_place place = true_maps_find(stack->maps, stack->truth.pid, frames[i]);
        if (is_name_of_place(stack->names, &place, name))
            return true;
    }
    return !name;
}

/* A frame that was found right is marked with all that decides which function its address is in. */
static bool is_named_rightly(const struct stack_reader *reader, struct answer_frame *frame)
{
    const struct stack_case *stack = &reader->present;
    uint64_t mark = (uint64_t)reader->maps_version << 32 | (uint32_t)stack->truth.pid << 2 | 2 |
                    stack->truth.frames[stack->agreed].is_return_address;

    if (frame->mark != mark && has_name(stack, member_text(frame->json, "symbol")) &&
        has_name(stack, member_text(frame->json, "function")))
        frame->mark = mark;
    return frame->mark == mark;
}

/* Counts the physical frames that agree, and returns what is wrong with the next, or NULL. */
static const char *compare_frames(struct stack_reader *reader)
{
    struct stack_case *stack = &reader->present;

    for (size_t index = 0, count = json_array_size(stack->frames); index < count; index++) {
        struct answer_frame *frame = stack->given[index];
        if (stack->agreed == stack->truth.frame_count)
            return stack->truth.extent == TRUTH_WHOLE ? "a frame beyond the outermost" : NULL;

        struct true_frame true_frame = stack->truth.frames[stack->agreed];
        if (frame->address != true_frame.address)
            return index && stack->given[index - 1]->is_inlined
                       ? "a real frame is marked as inlined"
                       : "a frame that is not on the stack";
        if (frame->is_inlined)
            continue;
        if (!is_named_rightly(reader, frame))
            return "a frame has a name that is not its function's";
        stack->agreed++;
    }
    return NULL;
}

static enum stack_score score(struct stack_reader *reader)
{
    struct stack_case *stack = &reader->present;
    const struct truth_record *truth = &stack->truth;
    size_t given = json_array_size(stack->frames);
    bool says_complete = g_strcmp0(member_text(stack->line, "end"), "complete") == 0;

    stack->agreed = 0;
    stack->problem = NULL;
    if (!stack->line) {
        stack->problem = "the profiler left the sample out";
        return STACK_MISSING;
    }
    /* An adapter says so where its unwinder crashed or hung at this one sample. */
    if (member_text(stack->line, "failure")) {
        stack->problem = g_intern_string(member_text(stack->line, "failure"));
        return STACK_WRONG;
    }
    if (truth->extent == TRUTH_UNSETTLED)
        return STACK_UNJUDGED;
    stack->problem = compare_frames(reader);
    if (!stack->problem && reader->max_stack && given > reader->max_stack)
        stack->problem = "more frames than were asked for";
    if (stack->problem)
        return STACK_WRONG;
    if (stack->agreed == truth->frame_count && truth->extent == TRUTH_WHOLE)
        return STACK_EXACT;
    if (says_complete) {
        stack->problem = "a cut stack is called complete";
        return STACK_WRONG;
    }
    if (reader->max_stack && given == reader->max_stack)
        return STACK_EXACT;
    if (given && frame_is_inlined(json_array_get(stack->frames, given - 1))) {
        stack->problem = "a real frame is marked as inlined";
        return STACK_WRONG;
    }
    stack->problem = "the stack ends early";
    return stack->agreed >= truth->reachable ? STACK_BEYOND_COPY : STACK_TRUNCATED;
}

/* Takes the line for the present sample, if the profiler gave one. */
static bool match_line(struct stack_reader *reader, struct pl_error *error)
{
    struct stack_case *stack = &reader->present;

    if (!reader->ahead && !answer_next(reader->answer, &reader->ahead, error))
        return false;
    if (reader->ahead && !answer_has_frames(reader->answer, reader->ahead, error))
        return false;

    const json_t *time = json_object_get(reader->ahead, "time");
    uint64_t given = json_is_integer(time) ? (uint64_t)json_integer_value(time) : stack->truth.time;
    if (reader->ahead && (stack->truth.kind == TRUTH_END || given < stack->truth.time))
        return pl_fail(
            error,
            "the profiler gives a sample that was not recorded, or gives samples out of order");
    stack->line = given == stack->truth.time ? g_steal_pointer(&reader->ahead) : NULL;
    stack->frames = json_object_get(stack->line, "frames");
    stack->given = answer_frames(reader->answer);
    return true;
}

bool stack_reader_next(struct stack_reader *reader, const struct stack_case **next,
                       struct pl_error *error)
{
    struct stack_case *stack = &reader->present;
    struct truth_record *truth = &stack->truth;

    *next = NULL;
    do {
        if (!truth_next(reader->truth, truth, error))
            return false;
        true_maps_follow(stack->maps, truth);
        if (truth->kind == TRUTH_MAP)
            reader->maps_version++;
        if (truth->kind == TRUTH_FACT && reader->listener)
            reader->listener(reader->listener_data, stack);
        if (truth->kind == TRUTH_NOTE)
            g_hash_table_insert(reader->notes, GINT_TO_POINTER(truth->tid), g_strdup(truth->text));
    } while (truth->kind != TRUTH_SAMPLE && truth->kind != TRUTH_END);

    if (!match_line(reader, error))
        return false;
    if (truth->kind == TRUTH_END)
        return true;
    g_clear_pointer(&reader->note, g_free);
    g_hash_table_steal_extended(reader->notes, GINT_TO_POINTER(truth->tid), NULL,
                                (void **)&reader->note);
    stack->note = reader->note;
    stack->score = score(reader);
    if (stack->problem && choose_defensible_stack(stack, reader->chosen_frames))
        stack->score = score(reader);
    *next = stack;
    return true;
}

char *describe_address(const struct stack_case *stack, struct true_frame frame)
{
    struct true_place place = true_maps_find(stack->maps, stack->truth.pid, frame);
    g_autofree char *file = place.path && place.path[0] ? g_path_get_basename(place.path) : NULL;
    uint64_t address = place.address + frame.is_return_address;

    if (place.function) {
        g_autofree char *name = demangled(place.function->name);
        return g_strdup_printf("%#" PRIx64 " %s+%#" PRIx64 " (%s)", frame.address, name,
                               address - place.function->address, file);
    }
    if (place.file)
        return g_strdup_printf("%#" PRIx64 " (%s+%#" PRIx64 ")", frame.address, file, address);
    return g_strdup_printf("%#" PRIx64 " (%s)", frame.address, place.path ? "no file" : "not code");
}

char *describe_true_stack(const struct stack_case *stack)
{
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; i < MIN(stack->truth.frame_count, stack->agreed + SHOWN_BEYOND); i++) {
        g_autofree char *line = describe_address(stack, frame_to_name(&stack->truth, i));
        g_string_append_printf(text, "%s\n", line);
    }
    return g_string_free(text, FALSE);
}

char *describe_reported_stack(const struct stack_case *stack)
{
    const char *end = member_text(stack->line, "end");
    GString *text = g_string_new(NULL);
    unsigned count = 0;
    const json_t *frame;
    size_t index;

    json_array_foreach(stack->frames, index, frame)
    {
        struct true_frame given = {.is_return_address =
                                       count < stack->truth.frame_count
                                           ? frame_to_name(&stack->truth, count).is_return_address
                                           : true};
        if (frame_is_inlined(frame))
            continue;
        if (count++ == stack->agreed + SHOWN_BEYOND)
            return g_string_free(text, FALSE);
        member_address(frame, "address", &given.address);
        g_autofree char *line = describe_address(stack, given);
        const char *function = member_text(frame, "function"), *via = member_text(frame, "via");
        /* A profile may give a frame by its name alone. */
        g_string_append(text, !given.address && function ? function : line);
        if (count == stack->agreed + 1 && (given.address || !function))
            g_string_append_printf(text, " [as %s, via %s]", function ? function : "?",
                                   via ? via : "?");
        g_string_append_c(text, '\n');
    }
    if (end)
        g_string_append_printf(text, "[end: %s]\n", end);
    return g_string_free(text, FALSE);
}

void append_stack_case(GString *out, const struct stack_case *stack)
{
    g_autofree char *truth = describe_true_stack(stack);
    g_autofree char *reported = describe_reported_stack(stack);

    append_side_by_side(out, "true", truth, "reported", reported, NULL);
}
