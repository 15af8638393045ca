#include "harness/recorder/plugin/stack.h"

#include "harness/recorder/plugin/seen.h"

enum {
    FIRST_CAPACITY = 8,
    /* Calls that take no stack and never return would otherwise pile up without end. */
    MAX_FRAMELESS_CALLS = 64,
    /* A return address is saved this close to one end of its callee's frame. */
    SAVE_AREA = 1024,
    WINDOW_SIZE = 4096,
};

struct stack *stack_new(enum stack_origin origin, uint64_t base, struct range bounds)
{
    struct stack *stack = g_atomic_rc_box_new0(struct stack);

    stack->frames = stack->top = g_new(struct shadow_frame, FIRST_CAPACITY);
    stack->capacity = FIRST_CAPACITY;
    stack->origin = origin;
    stack->base = stack->left_sp = base;
    stack->bounds = bounds;
    *stack->top = (struct shadow_frame){
        .sp = base + ARGUMENT_SLACK, .context = 1, .doubtful = origin == STACK_UNKNOWN};
    return stack;
}

struct stack *stack_ref(struct stack *stack)
{
    return g_atomic_rc_box_acquire(stack);
}

static void stack_clear(void *data)
{
    struct stack *stack = data;

    g_clear_pointer(&stack->outer, stack_unref);
    g_free(stack->frames);
}

void stack_unref(struct stack *stack)
{
    g_atomic_rc_box_release_full(stack, stack_clear);
}

void stack_link(struct stack *stack, struct stack *outer)
{
    stack->outer = stack_ref(outer);
    stack->outer_turn = outer->turn;
    stack->top->doubtful = outer->top->doubtful;
    if (channel->context == CONTEXT_ALL)
        stack->top->context = outer->top->context;
}

static uint64_t context_of_top(const struct stack *stack)
{
    uint64_t hash = 1;

    if (channel->context == CONTEXT_ALL)
        return mix(stack->top[-1].context, stack->top->address);
    for (size_t i = 0; i < MIN(channel->context, stack_depth(stack)); i++)
        hash = mix(hash, (stack->top - i)->address);
    return hash;
}

void stack_push(struct stack *stack, uint64_t address, uint64_t sp, enum frame_kind kind)
{
    size_t depth = stack_depth(stack);
    bool doubtful = stack->top->doubtful;

    if (depth > MAX_FRAMELESS_CALLS && stack->top[-MAX_FRAMELESS_CALLS].sp == sp) {
        depth--;
        doubtful = true;
    }
    if (depth + 1 == stack->capacity) {
        stack->capacity *= 2;
        stack->frames = g_renew(struct shadow_frame, stack->frames, stack->capacity);
    }
    stack->top = stack->frames + depth + 1;
    *stack->top = (struct shadow_frame){address, sp, 0, kind, doubtful};
    stack->top->context = context_of_top(stack);
}

struct shadow_frame *stack_call_below(const struct stack *stack, uint64_t sp)
{
    struct shadow_frame *first = stack->frames + 1;

    for (size_t count = stack_depth(stack); count > 0;) {
        size_t half = count / 2;
        bool above = first[half].sp > sp;
        first += above ? half + 1 : 0;
        count = above ? count - half - 1 : half;
    }
    return first;
}

/* A copy of some of a stack. Each read is a system call, so one serves many frames. */
struct stack_window {
    struct range held;
    uint64_t wanted_end;
    uint8_t bytes[WINDOW_SIZE];
};

static bool memory_has(struct stack_window *window, uint64_t start, size_t size, uint64_t address)
{
    uint64_t end = start + MIN(size, SAVE_AREA);

    if (start < window->held.start || end > window->held.end) {
        size_t wanted = MIN(MAX(end, window->wanted_end) - start, sizeof(window->bytes));
        window->held = (struct range){start, start + memory_read(start, window->bytes, wanted)};
    }
    for (uint64_t at = start; at + guest.word_size <= MIN(end, window->held.end);
         at += guest.word_size)
        if (code_address(guest_number(window->bytes + (at - window->held.start),
                                      guest.word_size)) == address)
            return true;
    return false;
}

/* Where in its frame a callee saves the link register is its own affair. */
static bool is_saved(struct stack_window *window, uint64_t address, struct range frame,
                     const struct state *state)
{
    uint64_t size = frame.end + guest.caller_save_area - frame.start;

    if (!guest.link)
        return memory_has(window, frame.end - guest.word_size, guest.word_size, address);
    return memory_has(window, frame.start, size, address) ||
           (size > SAVE_AREA &&
            memory_has(window, frame.start + size - SAVE_AREA, SAVE_AREA, address)) ||
           (frame.start == frame.end && state_holds(state, address)) || size / 2 > SAVE_AREA;
}

bool stack_is_in_memory(const struct stack *stack, const struct shadow_frame *top, uint64_t shift,
                        size_t max_frames, const struct state *state)
{
    struct stack_window window;

    if (top <= stack->frames)
        return true;
    window.held = (struct range){0};
    window.wanted_end = (top + 1 - MIN(max_frames, (size_t)(top - stack->frames)))->sp + shift +
                        guest.caller_save_area;
    for (const struct shadow_frame *frame = top; frame > stack->frames && max_frames--; frame--) {
        struct range callee = {stack_sp_at(stack, frame + 1) + shift, frame->sp + shift};
        /* A function that was interrupted may not have saved its link register itself. */
        bool may_be_unsaved =
            guest.link && frame < stack->top && frame[1].kind == FRAME_INTERRUPTED;

        if (frame->kind == FRAME_CALL && !may_be_unsaved &&
            !is_saved(&window, frame->address, callee, state))
            return false;
    }
    return true;
}

void stack_shift(struct stack *stack, uint64_t shift)
{
    for (struct shadow_frame *frame = stack->frames; frame <= stack->top; frame++)
        frame->sp += shift;
    stack->base += shift;
    stack->left_sp += shift;
}
