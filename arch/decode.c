/* Drives capstone and an architecture's lifter. */
#include "arch/lift.h"
#include "arch/repeats.h"

#include <glib.h>

struct disassembler {
    csh handle;
    cs_insn *insn; /* NULL until the handle is opened */
};

struct pl_decoder {
    const struct pl_arch *arch;
    struct disassembler modes[2];
    struct repeats *repeats;
};

struct pl_decoder *pl_decoder_new(const struct pl_arch *arch)
{
    struct pl_decoder *decoder = g_new0(struct pl_decoder, 1);
    decoder->arch = arch;
    decoder->repeats = repeats_new();
    return decoder;
}

static void disassembler_open(struct disassembler *self, const struct pl_lifter *lifter,
                              unsigned mode)
{
    cs_err status = cs_open(lifter->capstone, lifter->modes[mode], &self->handle);
    g_assert(status == CS_ERR_OK);
    cs_option(self->handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (lifter->syntax)
        cs_option(self->handle, CS_OPT_SYNTAX, lifter->syntax);
    self->insn = cs_malloc(self->handle);
}

static void disassembler_close(struct disassembler *self)
{
    if (!self->insn)
        return;
    cs_free(self->insn, 1);
    cs_close(&self->handle);
    self->insn = NULL;
}

void pl_decoder_free(struct pl_decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t mode = 0; mode < G_N_ELEMENTS(decoder->modes); mode++)
        disassembler_close(&decoder->modes[mode]);
    repeats_free(decoder->repeats);
    g_free(decoder);
}

static void lift_as_bytes(struct lift *lift)
{
    const struct pl_lifter *lifter = lift->arch->lifter;
    struct pl_instruction *out = lift->out;
    unsigned size = lifter->measure ? lifter->measure(lift) : lift->arch->instruction_alignment;

    out->size = CLAMP(size, 1, MIN(lift->available, PL_MAX_INSTRUCTION_SIZE));
    out->decoded = false;
    char *end = g_stpcpy(out->text, ".byte");
    for (unsigned i = 0; i < out->size; i++)
        end += g_snprintf(end, sizeof(", 0x00"), "%s0x%02x", i ? ", " : " ", lift->code[i]);
    lift_clobber_all(lift);
}

void pl_decode(struct pl_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
               pl_context context, struct pl_instruction *instruction)
{
    const struct pl_arch *arch = decoder->arch;
    const struct pl_lifter *lifter = arch->lifter;
    unsigned mode = context & arch->mode_mask;
    struct disassembler *disassembler = &decoder->modes[mode];
    struct lift lift = {
        .arch = arch, .code = code, .available = size, .context = context, .out = instruction};

    instruction->address = address;
    if (repeats_recall(decoder->repeats, code, size, context, instruction))
        return;
    instruction->decoded = true;
    instruction->next_context = mode;
    instruction->op_count = 0;

    if (!disassembler->insn)
        disassembler_open(disassembler, lifter, mode);
    if (!cs_disasm_iter(disassembler->handle, &code, &size, &address, disassembler->insn)) {
        if (!lifter->rescue || !lifter->rescue(&lift))
            lift_as_bytes(&lift);
        return;
    }

    const cs_insn *insn = lift.insn = disassembler->insn;
    instruction->size = insn->size;
    char *end = g_stpcpy(instruction->text, insn->mnemonic);
    if (insn->op_str[0])
        g_stpcpy(g_stpcpy(end, " "), insn->op_str);
    lifter->lift(&lift);
    repeats_note(decoder->repeats, lift.code, context, instruction);
    if (lifter->taints_capstone && lifter->taints_capstone(insn))
        disassembler_close(disassembler);
}

void pl_lift(struct pl_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
             pl_context context, struct pl_instruction *instruction)
{
    const struct pl_arch *arch = decoder->arch;
    struct lift lift = {
        .arch = arch, .code = code, .available = size, .context = context, .out = instruction};

    instruction->address = address;
    instruction->decoded = true;
    instruction->next_context = context & arch->mode_mask;
    instruction->op_count = 0;
    instruction->text[0] = '\0';
    if (!arch->lifter->lift_common || !arch->lifter->lift_common(&lift))
        pl_decode(decoder, code, size, address, context, instruction);
}
