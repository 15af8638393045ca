/*
 * A compiler moves ordinary instructions across the calls to the hooks, but it cannot move a call
 * that itself reaches a hook. So only at such calls are the entered functions a fact.
 */
#include "harness/recorder/plugin/entered.h"

#include "harness/recorder/plugin/facts.h"
#include "harness/recorder/plugin/send.h"

/* A frame is known by its caller's stack pointer, which holds on any of a thread's stacks. */
struct activation {
    uint64_t return_address;
    unsigned unwinds; /* how many the thread had begun when the functions were last sure */
    unsigned count;
    bool is_lost; /* it may have left a function unseen */
    uint64_t functions[MAX_ENTERED];
};

/* How far out an instrumented caller is looked for, past functions that are not instrumented. */
enum {
    MAX_PLAIN_FRAMES = 8
};

static GPrivate own_activations = G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref);
static __thread unsigned unwinds;

static GHashTable *activations(void)
{
    if (!g_private_get(&own_activations))
        g_private_set(&own_activations, g_hash_table_new_full(NULL, NULL, NULL, g_free));
    return g_private_get(&own_activations);
}

/* That of the function which the call at index led to, or NULL. */
static struct activation *activation_at(unsigned index)
{
    const struct shadow_frame *call = frame_outward(index);
    struct activation *found =
        call ? g_hash_table_lookup(activations(), GSIZE_TO_POINTER(call->sp)) : NULL;

    if (!found || found->return_address != call->address)
        return NULL;
    found->is_lost |= found->unwinds != unwinds && found->count > 1;
    return found;
}

/* About the call at index, which the activation has made. */
static void tell(const struct activation *activation, unsigned index)
{
    struct entered_fact fact = {frame_outward(index)->address, index == 0, {0}};
    uint64_t hash = mix(FACT_ENTERED, fact.return_address);

    if (activation->is_lost || frame_outward(index)->kind != FRAME_CALL)
        return;
    for (unsigned i = 0; i < activation->count; i++)
        hash = mix(hash, fact.functions[i] = activation->functions[i]);
    if (fact_is_new(hash))
        fact_send(FACT_ENTERED, &fact,
                  offsetof(struct entered_fact, functions) + activation->count * sizeof(uint64_t));
}

static void tell_of_caller(void)
{
    for (unsigned index = 2; index < 2 + MAX_PLAIN_FRAMES; index++) {
        const struct activation *caller = activation_at(index);
        if (caller) {
            tell(caller, index - 1);
            return;
        }
    }
}

static void enter(uint64_t function)
{
    struct activation *activation = activation_at(1);

    /* An unwind has left this behind, and the same call has been made again. */
    if (activation && activation->unwinds != unwinds && activation->functions[0] == function)
        activation = NULL;
    if (!activation) {
        activation = g_new0(struct activation, 1);
        activation->return_address = frame_outward(1)->address;
        g_hash_table_insert(activations(), GSIZE_TO_POINTER(frame_outward(1)->sp), activation);
        tell_of_caller();
    }
    activation->unwinds = unwinds;
    activation->is_lost |= activation->count == MAX_ENTERED;
    if (activation->count < MAX_ENTERED)
        activation->functions[activation->count++] = function;
    tell(activation, 0);
}

/* The function may have jumped to the hook (0), called it (1), or been split in two (2). */
static bool leave(uint64_t function, unsigned last_index)
{
    for (unsigned index = 0; index <= last_index; index++) {
        struct activation *activation = activation_at(index);

        if (!activation || activation->functions[activation->count - 1] != function)
            continue;
        if (index == 1)
            tell(activation, 0);
        if (--activation->count == 0)
            g_hash_table_remove(activations(), GSIZE_TO_POINTER(frame_outward(index)->sp));
        return true;
    }
    return false;
}

void entered_hook(enum hook_role role)
{
    if (role == HOOK_UNWIND || !shadow_is_settled(&this_thread->shadow)) {
        unwinds++;
        return;
    }
    if (frame_count() < 2)
        return;

    /* Where one function is both hooks, a call about the innermost function is its exit. That is
     * mistaken only within a function that is inlined into itself, which the judge passes over. */
    uint64_t function = entry_argument(0) & ~(uint64_t)guest.mode_mask;
    if (role & HOOK_EXIT && leave(function, role & HOOK_ENTER ? 1 : 2))
        return;
    if (role & HOOK_ENTER)
        enter(function);
    else if (activation_at(1))
        activation_at(1)->is_lost = true;
}
