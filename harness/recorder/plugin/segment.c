#include "harness/recorder/plugin/segment.h"

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/thread.h"

enum {
    BASE_OFFSET = 4, /* in struct user_desc */
    LOAD_SIZE = 2,
    PAGE = 4096,
};

static __thread uint64_t asked_base, interrupted_base;

static void restore(struct guest_registers *registers, uint64_t base)
{
    if (base && registers_has_place(registers, guest.emulation.segment.base))
        registers_write(registers, guest.emulation.segment.base, base);
}

void segment_follow_call(int64_t number, uint64_t first_argument)
{
    if (guest.emulation.segment.base && number == guest.emulation.segment.set_call)
        asked_base = memory_word(first_argument + BASE_OFFSET);
}

static void after_load(unsigned cpu G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    restore(&this_thread->registers, asked_base);
    asked_base = 0;
}

void segment_translate(struct qemu_instruction *instruction, uint64_t pc)
{
    uint8_t before[LOAD_SIZE] = {0};

    if (!guest.emulation.segment.base)
        return;
    if (pc % PAGE >= LOAD_SIZE)
        memcpy(before, memory_at(pc - LOAD_SIZE), LOAD_SIZE);
    else
        memory_read(pc - LOAD_SIZE, before, LOAD_SIZE);
    if (guest_opcode_is(before, &guest.emulation.segment.load, 1))
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, after_load, QEMU_READS_REGISTERS, NULL);
}

void segment_follow_signal(struct guest_registers *registers, bool has_returned)
{
    if (has_returned)
        restore(registers, interrupted_base);
    if (registers_has_place(registers, guest.emulation.segment.base))
        interrupted_base = registers_read(registers, guest.emulation.segment.base);
}
