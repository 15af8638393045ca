/* What must hold of every lifter's output, on bytes that need not be code. */
#include "arch/ops.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20240229,
    SAMPLES = 12000, /* for each instruction set */
    FRESH_FOR = 64,  /* samples, among which few come twice */
};

struct sample {
    uint8_t code[PL_MAX_INSTRUCTION_SIZE];
    size_t size;
    uint64_t address;
    pl_context context;
};

/* The registers, flags and temporaries that may be read, a bit for each. */
typedef uint64_t readable_set;

static bool is_register(const struct pl_arch *arch, pl_reg reg)
{
    return reg != PL_NO_REG && reg != arch->pc &&
           (reg < arch->register_count || (reg >= PL_FLAGS && reg < PL_REG_LIMIT));
}

static bool can_read(const struct pl_arch *arch, readable_set readable, pl_reg reg)
{
    return is_register(arch, reg) && readable >> reg & 1;
}

static const char *check_op(const struct pl_arch *arch, readable_set readable,
                            const struct pl_op *op)
{
    const struct pl_operand operands[] = {op->a, op->b};
    const pl_reg address[] = {op->memory.segment, op->memory.base, op->memory.index};
    bool writes = op->kind >= PL_OP_COPY && op->kind <= PL_OP_CLOBBER;

    if (op->width < 1 || op->width > 8)
        return "a width is out of range";
    if ((writes || op->dst) && !is_register(arch, op->dst))
        return "it writes the pc or no valid register";
    for (size_t i = 0; i < G_N_ELEMENTS(operands); i++)
        if (operands[i].kind == PL_OPERAND_REGISTER && !can_read(arch, readable, operands[i].reg))
            return "an operand is the pc, invalid or not yet written";
    for (size_t i = 0; i < G_N_ELEMENTS(address); i++)
        if (address[i] && !can_read(arch, readable, address[i]))
            return "an address uses the pc, or a register that is invalid or not yet written";
    /* PL_IF_OTHER need not depend on a comparison. */
    bool reads_flags = op->condition != PL_ALWAYS && (op->condition != PL_IF_OTHER || op->flags);
    if (reads_flags && (op->flags < PL_FLAGS || !can_read(arch, readable, op->flags)))
        return "a condition reads no comparison";
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *check_instruction(const struct pl_arch *arch, const struct sample *sample,
                                     const struct pl_instruction *instruction)
{
    readable_set readable = (UINT64_C(1) << PL_TEMP) - 1;

    if (instruction->size < 1 || instruction->size > sample->size)
        return "its size is out of range";
    if (instruction->address != sample->address)
        return "its address has changed";
    if (!instruction->text[0])
        return "it has no text";
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        const char *fault = check_op(arch, readable, op);
        if (fault)
            return fault;
        if (op->kind >= PL_OP_BRANCH && i + 1 < instruction->op_count)
            return "a transfer is not its last operation";
        readable |= UINT64_C(1) << op->dst;
    }
    return NULL;
}

static bool same_instruction(const struct pl_instruction *a, const struct pl_instruction *b)
{
    bool same = a->size == b->size && a->decoded == b->decoded &&
                a->next_context == b->next_context && a->op_count == b->op_count &&
                strcmp(a->text, b->text) == 0;

    for (unsigned i = 0; same && i < a->op_count; i++)
        same = pl_op_equal(&a->ops[i], &b->ops[i]);
    return same;
}

/* Bytes of all zeros or all ones are favoured: they make the fields that name special registers. */
static struct sample random_sample(GRand *random, const struct pl_arch *arch, pl_context context)
{
    struct sample sample = {.size = PL_MAX_INSTRUCTION_SIZE, .context = context};

    for (size_t i = 0; i < sample.size; i++) {
        uint32_t bits = g_rand_int(random);
        sample.code[i] = bits >> 28 == 0 ? 0 : bits >> 28 == 1 ? 0xff : bits;
    }
    if (g_rand_int_range(random, 0, 4) == 0)
        sample.size = g_rand_int_range(random, 1, PL_MAX_INSTRUCTION_SIZE);
    sample.address = g_rand_int(random) & -(uint64_t)arch->instruction_alignment;
    if (arch->mode_mask && !(context & arch->mode_mask))
        sample.address &= ~UINT64_C(3);
    return sample;
}

/* The code is in a block of its own size, where valgrind sees a read past its end. */
static void decode(struct pl_decoder *decoder, const struct sample *sample, int filler,
                   struct pl_instruction *instruction)
{
    g_autofree uint8_t *code = g_memdup2(sample->code, sample->size);

    memset(instruction, filler, sizeof(*instruction));
    pl_decode(decoder, code, sample->size, sample->address, sample->context, instruction);
}

static bool lifts_alike(struct pl_decoder *decoder, const struct sample *sample,
                        const struct pl_instruction *decoded)
{
    g_autofree uint8_t *code = g_memdup2(sample->code, sample->size);
    struct pl_instruction lifted;

    pl_lift(decoder, code, sample->size, sample->address, sample->context, &lifted);
    g_strlcpy(lifted.text, decoded->text, sizeof(lifted.text));
    return same_instruction(decoded, &lifted);
}

static void print_fault(const struct sample *sample, const struct pl_instruction *instruction,
                        const char *fault)
{
    for (size_t i = 0; i < sample->size; i++)
        print_error("%02x ", sample->code[i]);
    print_error("in context %#x, %s: %s\n", sample->context, instruction->text, fault);
}

/* A second decoder sees the same samples, but with another one before each. */
static unsigned count_faults(const struct pl_arch *arch, pl_context mode)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct pl_decoder *decoder = pl_decoder_new(arch), *distracted = pl_decoder_new(arch);
    struct pl_instruction instruction, again;
    pl_context context = mode;
    unsigned faults = 0;

    for (unsigned i = 0; i < SAMPLES && faults < 10; i++) {
        struct sample sample = random_sample(random, arch, context);
        struct sample distraction = random_sample(random, arch, mode);

        decode(decoder, &sample, 0, &instruction);
        decode(distracted, &distraction, 0, &again);
        decode(distracted, &sample, 0x55, &again);
        const char *fault = check_instruction(arch, &sample, &instruction);
        if (!fault && !same_instruction(&instruction, &again))
            fault = "it depends on what was decoded before";
        if (!fault && !lifts_alike(decoder, &sample, &instruction))
            fault = "it differs when no text is asked for";
        if (fault) {
            print_fault(&sample, &instruction, fault);
            faults++;
        }
        context = instruction.next_context;
    }
    pl_decoder_free(decoder);
    pl_decoder_free(distracted);
    return faults;
}

/* The same bytes at three addresses, and the last time with others after them. */
static unsigned count_bad_repeats(const struct pl_arch *arch, pl_context mode)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct pl_decoder *fresh = pl_decoder_new(arch), *warm = pl_decoder_new(arch);
    struct pl_instruction instruction, repeated;
    unsigned faults = 0;

    for (unsigned i = 0; i < SAMPLES / 4 && faults < 10; i++) {
        struct sample first = random_sample(random, arch, mode), second = first;
        struct sample third = random_sample(random, arch, mode);

        second.address = random_sample(random, arch, mode).address;
        decode(warm, &first, 0, &repeated);
        decode(warm, &second, 0, &repeated);
        memcpy(third.code, first.code, repeated.size);
        third.size = MAX(third.size, repeated.size);
        decode(warm, &third, 0x55, &repeated);
        if (i % FRESH_FOR == 0) {
            pl_decoder_free(fresh);
            fresh = pl_decoder_new(arch);
        }
        decode(fresh, &third, 0, &instruction);
        if (!same_instruction(&instruction, &repeated)) {
            print_fault(&third, &instruction, "it differs when it has been seen elsewhere");
            faults++;
        }
    }
    pl_decoder_free(fresh);
    pl_decoder_free(warm);
    return faults;
}

static void test_random_bytes(void **state)
{
    const struct pl_arch *arch = *state;
    unsigned faults = 0;

    for (pl_context mode = 0; mode <= arch->mode_mask; mode++)
        faults += count_faults(arch, mode) + count_bad_repeats(arch, mode);
    assert_int_equal(faults, 0);
}

int main(void)
{
    size_t count = 1;

    while (pl_architectures[count])
        count++;
    struct CMUnitTest tests[count];
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){.name = pl_architectures[i]->name,
                                       .test_func = test_random_bytes,
                                       .initial_state = (void *)pl_architectures[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
