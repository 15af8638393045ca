/* .ARM.exidx, by "Exception Handling ABI for the Arm Architecture", sections 6, 7.3 and 10.3. */
#include "arch/unwinding.h"

#include "arch/arm/mode.h"
#include "arch/arm/registers.h"

#include <elf.h>

enum {
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0
};

#define IS_INLINE 0x80000000U

/* The unwind instructions: the rest of a word, from its top, and then further words. */
struct exidx_program {
    const struct pl_image_reader *reader;
    uint64_t address;
    uint32_t word;
    unsigned bytes, words;
    uint64_t function;
    bool has_personality; /* a routine of its own, whose data follows the instructions */
    bool failed;
};

static uint32_t read_word(struct exidx_program *program, uint64_t address)
{
    program->address = address;
    program->failed |= !program->reader->word(program->reader->image, address, &program->word);
    return program->failed ? 0 : program->word;
}

/* Where the 31-bit offset at address points. */
static uint64_t read_target(struct exidx_program *program, uint64_t address)
{
    return (uint32_t)(address + ((int32_t)(read_word(program, address) << 1) >> 1));
}

static uint8_t next_byte(struct exidx_program *program)
{
    if (!program->bytes && program->words) {
        read_word(program, program->address + 4);
        program->bytes = 4;
        program->words--;
    }
    return program->bytes && !program->failed ? program->word >> 8 * --program->bytes : FINISH;
}

static bool find_program(struct exidx_program *program, uint64_t table, uint64_t size,
                         uint64_t address)
{
    uint64_t low = 0, high = size / ENTRY_SIZE;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if ((read_target(program, table + middle * ENTRY_SIZE) & ~UINT64_C(1)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t second = table + low * ENTRY_SIZE - 4;
    if (low == 0)
        return false;
    program->function = read_target(program, second - 4) & ~UINT64_C(1);
    if (read_word(program, second) == CANNOT_UNWIND)
        return false;
    if (!(program->word & IS_INLINE))
        read_word(program, read_target(program, second));

    unsigned routine = program->word >> 24 & 0x7f;
    program->has_personality = !(program->word & IS_INLINE);
    if (program->has_personality) {
        /* gcc's and clang's routines all keep the instructions next. */
        program->words = read_word(program, program->address + 4) >> 24;
        program->bytes = 3;
    } else {
        program->words = routine ? program->word >> 16 & 0xff : 0;
        program->bytes = routine ? 2 : 3;
        program->failed |= routine > 2;
    }
    return !program->failed;
}

static bool pop(struct pl_saved_frame *frame, unsigned mask)
{
    for (unsigned number = 0; number < 16; number++)
        if (mask >> number & 1) {
            frame->saved |= UINT64_C(1) << (A32_R0 + number);
            frame->slots[A32_R0 + number] = frame->caller_sp;
            frame->caller_sp += 4;
        }
    return mask != 0;
}

static bool skip_far(struct exidx_program *program, struct pl_saved_frame *frame)
{
    uint32_t words = 0;

    for (unsigned shift = 0; shift < 21; shift += 7) {
        uint8_t byte = next_byte(program);
        words |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            frame->caller_sp += (int32_t)(0x204 + 4 * words);
            return true;
        }
    }
    return false;
}

static bool execute(struct exidx_program *program, uint8_t opcode, struct pl_saved_frame *frame)
{
    switch (opcode) {
    case 0x00 ... 0x7f:
        frame->caller_sp += (opcode & 0x40 ? -4 : 4) * ((opcode & 0x3f) + 1);
        return true;
    case 0x80 ... 0x8f:
        return pop(frame, (opcode & 0x0f) << 12 | next_byte(program) << 4);
    case 0x90 ... 0x9c:
    case 0x9e:
        frame->base = A32_R0 + (opcode & 0x0f);
        frame->caller_sp = 0;
        return !frame->saved;
    case 0xa0 ... 0xaf:
        return pop(frame, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8) << 11);
    case 0xb1:
        opcode = next_byte(program);
        return opcode < 0x10 && pop(frame, opcode);
    case 0xb2:
        return skip_far(program, frame);
    /* The rest pop floating-point registers. The older form takes one word more. */
    case 0xb3:
    case 0xc8 ... 0xc9:
        frame->caller_sp += 8 * ((next_byte(program) & 0x0f) + 1) + (opcode == 0xb3 ? 4 : 0);
        return true;
    case 0xb8 ... 0xbf:
    case 0xd0 ... 0xd7:
        frame->caller_sp += 8 * ((opcode & 7) + 1) + (opcode < 0xd0 ? 4 : 0);
        return true;
    default:
        return false;
    }
}

static bool describe(const struct pl_image_reader *reader, uint64_t table, uint64_t size,
                     uint64_t address, struct pl_saved_frame *frame)
{
    struct exidx_program program = {.reader = reader};

    *frame = (struct pl_saved_frame){.base = A32_SP};
    if (!find_program(&program, table, size, address))
        return false;
    for (uint8_t opcode; (opcode = next_byte(&program)) != FINISH;)
        if (!execute(&program, opcode, frame) || frame->caller_sp > INT32_MAX / 2)
            return false;
    return !program.failed;
}

static uint64_t find_handlers(const struct pl_image_reader *reader, uint64_t table, uint64_t size,
                              uint64_t address, uint64_t *function)
{
    struct exidx_program program = {.reader = reader};

    if (!find_program(&program, table, size, address) || !program.has_personality)
        return 0;
    *function = program.function;
    return program.address + 4 + UINT64_C(4) * program.words;
}

/* gcc and clang lay frame records out differently, and Thumb code has none that can be followed. */
const struct pl_unwinding pl_unwinding_arm = {
    .go = {.smallest_frame = 4, .morestack_link = A32_R0 + 14, .caller_link = A32_R0 + 3},
    .table_segment = PT_ARM_EXIDX,
    .describe = describe,
    .find_handlers = find_handlers,
    .has_popping_hooks = true,
    .guess_mode = arm_guess_mode,
};
