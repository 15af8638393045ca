#include "harness/recorder/plugin/start.h"

#include "harness/recorder/plugin/mappings.h"

#include <elf.h>

/* _start passes main to the C library within so many jumps and moves of the stack pointer. */
enum {
    START_STEPS = 64
};

bool is_waiting;
uint64_t program_entry;

static uint64_t argument_count, auxiliary_vector;

/* Without a symbol for main: the program's code that _start has passed on, one of which is main. */
static uint64_t candidates[2 * START_STEPS];
static unsigned candidate_count, steps_left, program_file;

uint64_t start_auxiliary(uint64_t type)
{
    for (uint64_t at = auxiliary_vector; memory_word(at); at += 2U * guest.word_size)
        if (memory_word(at) == type)
            return memory_word(at + guest.word_size);
    return 0;
}

void start_program(uint64_t sp)
{
    argument_count = memory_word(sp);
    auxiliary_vector = sp + (argument_count + 2) * guest.word_size;
    while (memory_word(auxiliary_vector))
        auxiliary_vector += guest.word_size;
    auxiliary_vector += guest.word_size;
    program_entry = code_address(start_auxiliary(AT_ENTRY));
}

static uint64_t first_argument(const struct state *state)
{
    return guest.arguments[0] ? state_register(state, guest.arguments[0])
                              : memory_word(state->sp + pushed_by_call());
}

static void add_candidate(uint64_t pointer)
{
    if (mappings_is_code(code_address(pointer)) &&
        mappings_file_hash(code_address(pointer)) == program_file)
        candidates[candidate_count++] = code_address(pointer);
}

/* The libraries that the program needs are loaded, so the recorder can tell what is missing. */
void start_at_entry(void)
{
    program_file = mappings_file_hash(program_entry);
    program_entry = 0;
    if (!is_waiting)
        return;
    channel_lock();
    event_begin(EVENT_ENTRY, 0);
    event_end(0);
    channel_drain();
    for (unsigned i = 0; i < channel->probe_count; i++)
        if (channel->probes[i] == PROBE_ENTRY)
            is_waiting = false;
        else if (channel->probes[i] == PROBE_MAIN)
            steps_left = START_STEPS;
    channel_unlock();
}

void start_follow(const struct state *state, bool is_probe)
{
    if (is_probe)
        is_waiting = false;
    if (steps_left) {
        add_candidate(first_argument(state));
        if (guest.emulation.start_table)
            add_candidate(memory_word(state_register(state, guest.emulation.start_table) +
                                      guest.emulation.main_offset));
        if (!--steps_left && !candidate_count)
            event_send(EVENT_NO_MAIN, "", 0);
    }
    for (unsigned i = 0; i < candidate_count; i++)
        if (state->pc == candidates[i] && (uint32_t)first_argument(state) == argument_count)
            is_waiting = false;
}
