#include "harness/recorder/plugin/facts.h"

#include "harness/recorder/plugin/send.h"

unsigned frame_count(void)
{
    return stack_depth(this_thread->shadow.stack);
}

const struct shadow_frame *frame_outward(unsigned index)
{
    return index < frame_count() ? this_thread->shadow.stack->top - index : NULL;
}

uint64_t entry_argument(unsigned index)
{
    if (guest.arguments[index])
        return registers_read(&this_thread->registers, guest.arguments[index]);
    return memory_word(this_thread->shadow.sp + (index + 1) * guest.word_size);
}

bool fact_is_new(uint64_t hash)
{
    return seen_add(&this_thread->shadow.recent, hash, 0);
}

void fact_append(enum fact_kind kind, const void *numbers, size_t size)
{
    struct fact *fact = event_begin(EVENT_FACT, sizeof(*fact));

    fact->kind = kind;
    fact->count = size / sizeof(uint64_t);
    memcpy(fact->numbers, numbers, size);
    event_end(offsetof(struct fact, numbers) + size);
}

void fact_send(enum fact_kind kind, const void *numbers, size_t size)
{
    channel_lock();
    fact_append(kind, numbers, size);
    channel_unlock();
}
