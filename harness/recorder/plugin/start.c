#include "harness/recorder/plugin/start.h"

#include "harness/recorder/plugin/mappings.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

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

/* The address of the entry, or of the vector's end. */
static uint64_t auxiliary_entry(uint64_t type)
{
    uint64_t at = auxiliary_vector;

    while (memory_word(at) && memory_word(at) != type)
        at += 2U * guest.word_size;
    return at;
}

uint64_t start_auxiliary(uint64_t type)
{
    return memory_word(auxiliary_entry(type) + guest.word_size);
}

/* An entry whose value is 0 says no more than its absence does. */
static void replace_auxiliary(uint64_t unset, uint64_t type, uint64_t value)
{
    uint64_t at = auxiliary_entry(unset);

    memory_set_word(at, type);
    memory_set_word(at + guest.word_size, value);
}

/* The vdso takes the place of QEMU 7.2's own page of trampolines. */
static void give_vdso(void)
{
    void *trampolines[] = {dlsym(RTLD_DEFAULT, "default_sigreturn"),
                           dlsym(RTLD_DEFAULT, "default_rt_sigreturn")};
    uint64_t page = 0;

    if (!trampolines[0] || !trampolines[1] || start_auxiliary(AT_SECURE))
        return;
    memcpy(&page, trampolines[1], guest.word_size);
    page -= page % VDSO_SIZE;
    if (mprotect(memory_at(page), VDSO_SIZE, PROT_READ | PROT_WRITE) != 0)
        return;
    memcpy(memory_at(page), guest.vdso.bytes, VDSO_SIZE);
    mprotect(memory_at(page), VDSO_SIZE, PROT_READ);
    for (size_t i = 0; i < G_N_ELEMENTS(trampolines); i++)
        memcpy(trampolines[i], &(uint64_t){page + guest.vdso.trampolines[i]}, guest.word_size);
    replace_auxiliary(AT_FLAGS, AT_SYSINFO_EHDR, page);
    if (guest.vdso.entry)
        replace_auxiliary(AT_SECURE, AT_SYSINFO, page + guest.vdso.entry);
}

static void mend_vdso(uint64_t page)
{
    size_t size = guest.emulation.vdso_fault.size;
    void *fault =
        size ? memmem(memory_at(page), VDSO_SIZE, guest.emulation.vdso_fault.wrong, size) : NULL;

    if (fault && mprotect(memory_at(page), VDSO_SIZE, PROT_READ | PROT_WRITE) == 0) {
        memcpy(fault, guest.emulation.vdso_fault.right, size);
        mprotect(memory_at(page), VDSO_SIZE, PROT_READ);
    }
}

void start_program(uint64_t sp)
{
    argument_count = memory_word(sp);
    auxiliary_vector = sp + (argument_count + 2) * guest.word_size;
    while (memory_word(auxiliary_vector))
        auxiliary_vector += guest.word_size;
    auxiliary_vector += guest.word_size;
    program_entry = code_address(start_auxiliary(AT_ENTRY));
    if (start_auxiliary(AT_SYSINFO_EHDR))
        mend_vdso(start_auxiliary(AT_SYSINFO_EHDR));
    else if (guest.emulation.vdso.pc_column)
        give_vdso();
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
    for (unsigned i = 0; i < channel->answer_count; i++)
        if (channel->answer[i] == PROBE_ENTRY)
            is_waiting = false;
        else if (channel->answer[i] == PROBE_MAIN)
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
