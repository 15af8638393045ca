#include "harness/recorder/plugin/signal_frame.h"

#include "harness/recorder/plugin/memory.h"

enum {
    STACK_ALIGNMENT = 16,
    X87_REGISTERS = 8,
    X87_EMPTY = 3,
};

/* The start of the kernel's struct _fpstate_32: what fsave stores, and then what fxsave does. */
struct x87_images {
    uint32_t control, status, tags, last_instruction[4];
    uint8_t registers[X87_REGISTERS][10];
    uint16_t status_again, lacks_second;
    struct {
        uint16_t control, status;
        uint8_t in_use, unused[27];
        uint8_t registers[X87_REGISTERS][16];
    } second;
};

static void set_register(const struct state *state, pl_reg reg, uint64_t value)
{
    if (state->saved)
        memory_set_word(state->saved + guest.registers[reg].signal_slot, value);
    else
        registers_write(state->registers, reg, value);
}

/* The kernel enters a handler as a call would, and compilers rely on that alignment. QEMU 7.2 does
 * not always, so the frame is moved down, with the pointers to it that the handler is given. */
static void align_frame(struct state *state, bool has_siginfo)
{
    uint64_t shift = (state->sp + pushed_by_call()) % STACK_ALIGNMENT;
    const struct pl_movable_frame *movable = &guest.emulation.movable_signal_frame;
    size_t size = has_siginfo ? movable->siginfo_size : movable->size;
    struct range frame = {state->sp, state->sp + size};

    if (!shift || !size || !registers_has_place(state->registers, guest.sp))
        return;
    memmove(memory_at(state->sp - shift), memory_at(state->sp), size);
    state->sp -= shift;
    set_register(state, guest.sp, state->sp);
    for (unsigned i = 0; i < G_N_ELEMENTS(movable->pointers); i++) {
        uint64_t pointer = state_register(state, movable->pointers[i]);
        uint64_t on_stack = state->sp + pushed_by_call() + (i + 1) * (uint64_t)guest.word_size;

        if (!range_holds(frame, pointer))
            continue;
        set_register(state, movable->pointers[i], pointer - shift);
        if (memory_word(on_stack) == pointer)
            memory_set_word(on_stack, pointer - shift);
    }
}

/* QEMU 7.2 resets the x87 between the two images, and later restores it from the second. */
static void keep_x87_state(uint64_t address)
{
    struct x87_images images;

    if (memory_read(address, &images, sizeof(images)) != sizeof(images) || images.lacks_second)
        return;

    uint64_t tags = guest_number(&images.tags, sizeof(images.tags));
    memcpy(&images.second.control, &images.control, sizeof(images.second.control));
    memcpy(&images.second.status, &images.status, sizeof(images.second.status));
    images.second.in_use = 0;
    for (unsigned i = 0; i < X87_REGISTERS; i++) {
        images.second.in_use |= (tags >> 2 * i & X87_EMPTY) != X87_EMPTY ? 1U << i : 0;
        memcpy(images.second.registers[i], images.registers[i], sizeof(images.registers[i]));
    }
    memcpy(memory_at(address), &images, sizeof(images));
}

uint64_t signal_frame_mend(struct state *state, bool has_siginfo)
{
    const struct pl_emulation *emulation = &guest.emulation;

    align_frame(state, has_siginfo);
    if (emulation->signal_frame_mark && !has_siginfo)
        memory_set_word(state->sp, emulation->signal_frame_mark);

    uint64_t saved = state_register(state, emulation->signal_base) +
                     (has_siginfo ? emulation->siginfo_offset : emulation->signal_offset);
    if (emulation->x87_images_slot)
        keep_x87_state(memory_word(saved + emulation->x87_images_slot));
    return saved;
}
