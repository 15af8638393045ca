#include "harness/judge/defensible.h"

#include "harness/judge/judge.h"

/* Go's linker adds ".abi0" to the symbols of functions in assembly. */
static bool is_in_one_of(const struct stack_case *stack, struct true_frame frame,
                         const char *const *names)
{
    struct true_place place = true_maps_find(stack->maps, stack->truth.pid, frame);

    for (const char *const *name = names; place.function && *name; name++)
        if (g_str_has_prefix(place.function->name, *name)) {
            const char *rest = place.function->name + strlen(*name);
            if (!rest[0] || strcmp(rest, ".abi0") == 0)
                return true;
        }
    return false;
}

/* With -fsplit-stack, a function's prologue calls __morestack, which calls the rest of the function
 * on a new stack. Its unwind table skips the prologue, so that the function is seen only once. */
static bool hides_its_caller(const struct stack_case *stack, struct true_frame frame)
{
    static const char *const names[] = {"__morestack", "__morestack_non_split",
                                        "__morestack_large_model", NULL};

    return is_in_one_of(stack, frame, names);
}

/* The Go runtime declares these to be outermost, in its tables and in its own tracebacks. */
static bool may_be_last(const struct stack_case *stack, struct true_frame frame)
{
    static const char *const names[] = {"runtime.rt0_go", "runtime.mstart", "runtime.sigtramp",
                                        NULL};

    return frame.may_be_last || is_in_one_of(stack, frame, names);
}

/* Gives the address of the next physical frame from *index on, if there is one. */
static bool next_address(const json_t *frames, size_t *index, uint64_t *address)
{
    while (frame_is_inlined(json_array_get(frames, *index)))
        ++*index;
    return member_address(json_array_get(frames, *index), "address", address);
}

bool choose_defensible_stack(struct stack_case *stack, GArray *room)
{
    struct truth_record *truth = &stack->truth;
    unsigned reachable = 0, depth = 0;
    size_t index = 0;
    uint64_t address;

    room->len = 0;
    for (; depth < truth->frame_count; depth++) {
        struct true_frame frame = truth->frames[depth];
        bool is_given = next_address(stack->frames, &index, &address);

        if (is_given && address == frame.address) {
            g_array_append_val(room, frame);
            reachable += depth < truth->reachable;
            index++;
        } else if (!is_given && depth && may_be_last(stack, truth->frames[depth - 1])) {
            truth->extent = TRUTH_WHOLE;
            depth = truth->frame_count;
            break;
        } else if (!frame.is_optional &&
                   !(depth && hides_its_caller(stack, truth->frames[depth - 1]))) {
            break;
        }
    }
    if (room->len == depth)
        return false;
    g_array_append_vals(room, truth->frames + depth, truth->frame_count - depth);
    truth->reachable = reachable + (MAX(truth->reachable, depth) - depth);
    truth->frames = (const struct true_frame *)room->data;
    truth->frame_count = room->len;
    return true;
}
