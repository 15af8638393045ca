/* What the plugin does as a program starts, and at each of its instructions. */
#include "harness/recorder/plugin/exec.h"
#include "harness/recorder/plugin/hooks.h"
#include "harness/recorder/plugin/interrupt.h"
#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/segment.h"
#include "harness/recorder/plugin/start.h"
#include "harness/recorder/plugin/thread.h"
#include "harness/recorder/plugin/touches.h"

/* All that a callback knows of its instruction fits its one word of data. Above the pc is a hash of
 * its file's name, so that another library at the same address is sampled afresh. */
enum {
    FILE_SHIFT = ADDRESS_BITS,
    SIZE_SHIFT = 56,
    SIZE_MASK = 0x1f,
    ENTRY_SHIFT = 61,
    SIDE_CALL_SHIFT = 62,
    PROBE_SHIFT = 63,
};

static enum record_mode mode;
static struct plugin_arguments given;

static uint64_t bits_below(uintptr_t data, unsigned shift)
{
    return data & ((UINT64_C(1) << shift) - 1);
}

static struct instruction instruction_of(uintptr_t data)
{
    uint64_t pc = bits_below(data, FILE_SHIFT);

    return (struct instruction){pc, pc + (data >> SIZE_SHIFT & SIZE_MASK),
                                data >> SIDE_CALL_SHIFT & 1, data >> ENTRY_SHIFT & 1};
}

/* However few callers the context has, each frame that is ever on a stack is in some sample. */
static bool is_new(struct shadow *shadow, uintptr_t data)
{
    bool has_new_frame =
        shadow->added && seen_add_sample(&shadow->recent, shadow->added ^ shadow->salt, 0);

    shadow->added = 0;
    return seen_add_sample(&shadow->recent, shadow->context, bits_below(data, SIZE_SHIFT)) ||
           has_new_frame;
}

static bool is_due(struct thread *thread, uintptr_t data)
{
    switch (mode) {
    case RECORD_EVERY:
        if (--thread->countdown)
            return false;
        thread->countdown = channel->period;
        return true;
    case RECORD_DISTINCT:
        return is_new(&thread->shadow, data);
    default:
        return mode == RECORD_PROBE && data >> PROBE_SHIFT;
    }
}

/* Follows the thread to an instruction. Returns whether it may be sampled there. */
static bool arrive(unsigned cpu, uintptr_t data)
{
    if (!this_thread)
        thread_begin(cpu);

    struct thread *thread = this_thread;
    struct instruction instruction = instruction_of(data);
    uint64_t sp = registers_read(&thread->registers, guest.sp);
    bool runs_on = shadow_runs_on(&thread->shadow, instruction, sp);
    bool direct = runs_on || shadow_step(&thread->shadow, &thread->registers, instruction, sp);

    if (!runs_on && instruction.pc == program_entry && program_entry) {
        shadow_start_over(&thread->shadow);
        start_at_entry();
    }
    if (is_waiting) {
        if (!runs_on || data >> PROBE_SHIFT)
            start_follow(&(struct state){instruction.pc, thread->shadow.sp, &thread->registers, 0},
                         data >> PROBE_SHIFT);
        if (is_waiting)
            return false;
    }
    if (mode == RECORD_STEPS)
        thread_send_step(thread, !direct);
    return mode != RECORD_STEPS;
}

/* The whole of what is done before an instruction. */
static void execute(unsigned cpu, void *word)
{
    if (arrive(cpu, (uintptr_t)word) && is_due(this_thread, (uintptr_t)word))
        thread_send_sample(this_thread);
}

/* The same, with an unwinder inside the program. */
static void execute_with_agent(unsigned cpu, void *word)
{
    uintptr_t data = (uintptr_t)word;

    if (!interrupt_hides_step(instruction_of(data).pc) && arrive(cpu, data) &&
        interrupt_is_possible() && is_due(this_thread, data))
        interrupt_for_sample(cpu, __builtin_return_address(0));
}

/* Most instructions just follow the last and are not sampled. These two pass them without making a
 * call, and leave the rest to execute(). */
static void execute_counted(unsigned cpu, void *word)
{
    struct thread *thread = this_thread;

    if (thread && thread->countdown > 1 && registers_has_place(&thread->registers, guest.sp) &&
        shadow_runs_on(&thread->shadow, instruction_of((uintptr_t)word),
                       registers_read(&thread->registers, guest.sp)))
        thread->countdown -= mode == RECORD_EVERY && !is_waiting;
    else
        execute(cpu, word);
}

static void execute_distinct(unsigned cpu, void *word)
{
    struct thread *thread = this_thread;
    uintptr_t data = (uintptr_t)word;

    if (!thread || !registers_has_place(&thread->registers, guest.sp) ||
        !seen_lately(&thread->shadow.recent, thread->shadow.context,
                     bits_below(data, SIZE_SHIFT)) ||
        !shadow_runs_on(&thread->shadow, instruction_of(data),
                        registers_read(&thread->registers, guest.sp)))
        execute(cpu, word);
}

static void access_memory(unsigned cpu G_GNUC_UNUSED, uint32_t access, uint64_t address, void *data)
{
    struct access_event event = {
        .pc = instruction_of((uintptr_t)data).pc,
        .address = address,
        .size = 1U << qemu_plugin_mem_size_shift(access),
        .store = qemu_plugin_mem_is_store(access),
    };

    if (is_waiting)
        return;
    if (mode == RECORD_STEPS)
        event.value = guest_number(memory_at(address), MIN(event.size, 8));
    event_send(EVENT_ACCESS, &event, sizeof(event));
}

static void instrument(struct qemu_instruction *instruction, uint8_t file)
{
    uint64_t pc = qemu_plugin_insn_vaddr(instruction), size = qemu_plugin_insn_size(instruction);
    bool is_probe = mappings_is_probe(pc);
    bool may_side_call = guest.emulation.side_calls[0].mask &&
                         guest_opcode_is(memory_at(pc), guest.emulation.side_calls,
                                         G_N_ELEMENTS(guest.emulation.side_calls));
    void *data = GSIZE_TO_POINTER(bits_below(pc, FILE_SHIFT) | (uint64_t)file << FILE_SHIFT |
                                  size << SIZE_SHIFT | (uint64_t)may_side_call << SIDE_CALL_SHIFT |
                                  (uint64_t)mappings_is_entry(pc) << ENTRY_SHIFT |
                                  (uint64_t)is_probe << PROBE_SHIFT);
    qemu_execute_callback *callback = channel->agent[0]                  ? execute_with_agent
                                      : is_probe || mode == RECORD_STEPS ? execute
                                      : mode == RECORD_DISTINCT          ? execute_distinct
                                                                         : execute_counted;

    qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, QEMU_READS_REGISTERS, data);
    if (channel->gathers_objects)
        touches_translate(instruction, pc);
    hooks_translate(instruction, pc);
    segment_translate(instruction, pc);
    if (mode == RECORD_MEMORY || mode == RECORD_STEPS)
        qemu_plugin_register_vcpu_mem_cb(instruction, access_memory, QEMU_READS_NO_REGISTERS,
                                         QEMU_LOADS_AND_STORES, data);
}

void plugin_translate(struct qemu_block *block)
{
    static bool started;
    size_t count = qemu_plugin_tb_n_insns(block);
    struct qemu_instruction *first = qemu_plugin_tb_get_insn(block, 0);
    uint64_t pc = qemu_plugin_insn_vaddr(first);

    /* Before version 2, registers are current only at the start of a block. */
    if (count != 1 && !qemu_reads_registers())
        plugin_fail("this QEMU ignores the request for one instruction in each block");
    if (!started) {
        started = true;
        memory_base = (uintptr_t)qemu_plugin_insn_haddr(first) - pc;
        event_send(EVENT_EXEC, given.name, strlen(given.name));
        mappings_start(pc, qemu_plugin_start_code ? qemu_plugin_start_code() : 0, given.program);
    }
    mappings_need_code(pc);

    uint8_t file = mix(1, mappings_file_hash(pc));
    for (size_t i = 0; i < count; i++)
        instrument(qemu_plugin_tb_get_insn(block, i), file);
}

void plugin_end(void)
{
    if (this_thread)
        event_send(EVENT_EXIT, "", 0);
}

bool plugin_start(char **arguments, int count)
{
    if (!plugin_arguments_parse(arguments, count, &given) ||
        !channel_attach(given.descriptor, given.guest))
        return false;
    mode = channel->mode;
    is_waiting = given.is_waiting;
    shadows_start(given.program);
    exec_start(given.program);
    threads_start();
    return true;
}
