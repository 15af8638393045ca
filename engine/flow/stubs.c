/* A stub is a short run of straight code that jumps through a word with a symbol's relocation. */
#include "engine/flow/stubs.h"

#include "arch/linking.h"
#include "engine/flow/code.h"
#include "engine/flow/machine.h"
#include "engine/image/relocations.h"

enum {
    STEP = 4, /* every linker aligns stubs to this, and it is the size of what may open one */
    MAX_OPENING_SIZE = 12,
    MAX_STUB_SIZE = 32,
    MAX_STUB_INSTRUCTIONS = 8,
};

struct stubs {
    GArray *sections;  /* struct code_range: those that hold only stubs */
    uint64_t got;      /* what the register stub_base holds */
    GHashTable *found; /* by an address that was asked for: struct stub, or NULL */
    GHashTable *owned; /* by their start */
    GStringChunk *names;
};

/* A jump through a slot, from the last address at which its code could start. */
struct stub_jump {
    uint64_t start, end;
    uint64_t slot;
};

static void correct_base(struct stubs *self, struct pl_image *image);

static void *stubs_new(struct pl_image *image)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    struct stubs *self = g_new0(struct stubs, 1);
    GElf_Shdr header;

    self->sections = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    self->found = g_hash_table_new(NULL, NULL);
    self->owned = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->names = g_string_chunk_new(256);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (pl_elf_section(image->elf, names[i], &header) && header.sh_flags & SHF_EXECINSTR) {
            struct code_range range = {header.sh_addr, header.sh_addr + header.sh_size};
            g_array_append_val(self->sections, range);
        }
    if (pl_elf_section(image->elf, ".got.plt", &header) ||
        pl_elf_section(image->elf, ".got", &header))
        self->got = header.sh_addr;
    if (pl_arch_linking(image->arch)->stub_base)
        correct_base(self, image);
    return self;
}

static void stubs_free(void *part)
{
    struct stubs *self = part;

    g_array_unref(self->sections);
    g_hash_table_unref(self->found);
    g_hash_table_unref(self->owned);
    g_string_chunk_free(self->names);
    g_free(self);
}

/* Checking the signature of the pointer from the slot changes its bits, but not where it leads. */
static bool authenticates(const struct flow_machine *machine, const struct flow_state *state,
                          const struct flow_instruction *instruction)
{
    return machine->arch->signature_mask && instruction->op_count == 1 &&
           !flow_transfer(instruction) &&
           flow_value_slot(machine, &state->registers[instruction->ops->dst]) &&
           (instruction->ops->kind == PL_OP_CLOBBER || instruction->ops->kind == PL_OP_AND);
}

/* Runs the code at start up to its first transfer, which must be a branch. Sets *end after it. */
static bool run(const struct stubs *self, const struct flow_machine *machine, uint64_t start,
                pl_context context, struct flow_value *target, uint64_t *end)
{
    pl_reg base = pl_arch_linking(machine->arch)->stub_base;
    struct pl_instruction instruction;
    struct flow_state state;

    flow_state_init(machine, &state);
    if (base)
        state.registers[base] = value_constant(self->got, true);
    *end = start;
    for (unsigned i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
        if (!pl_image_decode(machine->image, *end, context, &instruction) || !instruction.decoded)
            return false;

        struct flow_instruction view = flow_view(&instruction);
        const struct pl_op *transfer = flow_transfer(&view);
        if (!authenticates(machine, &state, &view))
            *target = flow_step(machine, &state, &view, i);
        *end += instruction.size;
        /* RISC-V's stubs leave their own address in a register, for the lazy resolver. */
        if (transfer)
            return transfer->kind <= PL_OP_CALL && transfer->condition == PL_ALWAYS;
    }
    return false;
}

/* mold points the base at .got, and other linkers at .got.plt. Either way, the code that starts
 * .plt jumps through the third word of .got.plt. */
static void correct_base(struct stubs *self, struct pl_image *image)
{
    struct flow_machine machine;
    struct flow_value target;
    GElf_Shdr plt, got;
    uint64_t end;

    if (!pl_elf_section(image->elf, ".plt", &plt) || !pl_elf_section(image->elf, ".got", &got))
        return;
    flow_machine_init(&machine, image);
    if (run(self, &machine, plt.sh_addr, 0, &target, &end) &&
        flow_value_slot(&machine, &target) - UINT64_C(2) * image->arch->word_size - self->got ==
            self->got - got.sh_addr)
        self->got = got.sh_addr;
    flow_machine_clear(&machine);
}

/* An instruction that opens a stub does nothing, as a landing mark, or saves a register. In a
 * section of stubs it may also load the stub's number. */
static bool opens_stub(const struct pl_arch *arch, const struct pl_instruction *instruction,
                       bool only_stubs)
{
    const struct pl_op *op = instruction->ops;

    if (!instruction->decoded || instruction->size < STEP ||
        g_str_has_prefix(instruction->text, "nop") || instruction->op_count > 1)
        return false;
    return instruction->op_count == 0 || (op->kind == PL_OP_STORE && op->memory.base == arch->sp) ||
           (only_stubs && op->kind == PL_OP_COPY && op->a.kind == PL_OPERAND_CONSTANT);
}

static bool find_jump(const struct stubs *self, const struct flow_machine *machine, uint64_t start,
                      struct stub_jump *jump)
{
    struct flow_value target;

    jump->start = start;
    if (!run(self, machine, start, 0, &target, &jump->end))
        return false;
    jump->slot = flow_value_slot(machine, &target);

    struct word word = jump->slot ? pl_image_word(machine->image, jump->slot) : (struct word){0};
    return word.kind == WORD_INDIRECT || (word.kind == WORD_SYMBOL && word.symbol);
}

/* Whether the code at start opens the stub of a jump. Where instructions have any length, the
 * jump's start may so far be in the middle of the one that opens it. */
static bool opens_at(const struct stubs *self, const struct flow_machine *machine, uint64_t start,
                     bool only_stubs, const struct stub_jump *jump)
{
    struct pl_instruction first;
    struct stub_jump longer;

    return pl_image_decode(machine->image, start, 0, &first) &&
           opens_stub(machine->arch, &first, only_stubs) && start + first.size >= jump->start &&
           find_jump(self, machine, start, &longer) && longer.end == jump->end &&
           longer.slot == jump->slot;
}

/* Moves a stub's start back over what opens it, and returns the mode that it then starts in. */
static uint8_t extend_back(const struct stubs *self, const struct flow_machine *machine,
                           struct code_range area, bool only_stubs, struct stub_jump *jump)
{
    uint8_t other_mode = machine->arch->mode_mask;
    struct flow_value target;
    uint64_t end;

    if (jump->start - area.start >= STEP && other_mode &&
        run(self, machine, jump->start - STEP, other_mode, &target, &end) &&
        value_is_constant(&target) && (uint64_t)target.offset == jump->start) {
        jump->start -= STEP;
        return other_mode;
    }
    uint64_t farthest = only_stubs ? MAX_OPENING_SIZE : STEP, latest = jump->start;
    for (uint64_t back = STEP; back <= MIN(farthest, latest - area.start); back += STEP)
        if (opens_at(self, machine, latest - back, only_stubs, jump))
            jump->start = latest - back;
    return 0;
}

static const char *name_of_slot(struct stubs *self, struct pl_image *image, uint64_t slot)
{
    struct word word = pl_image_word(image, slot);
    uint64_t resolver = pl_code_address(image->arch, word.value);
    g_autofree char *name = NULL;

    if (word.kind == WORD_INDIRECT)
        word.symbol = pl_indirect_function_name(pl_image_symbols(image), resolver);
    if (word.symbol)
        name = g_strdup_printf("%.*s@plt", (int)strcspn(word.symbol, "@"), word.symbol);
    else
        name = g_strdup_printf("*ABS*+0x%" G_GINT64_MODIFIER "x@plt", resolver);
    return g_string_chunk_insert(self->names, name);
}

/* Looks back from a little past address, and so meets the stub after it first. In a section of
 * stubs each reaches to the next, as the code for lazy binding may lie between them. */
static const struct stub *search(struct stubs *self, const struct flow_machine *machine,
                                 struct code_range area, bool only_stubs, uint64_t address)
{
    /* Where instructions have any length, a section's stubs are padded to whole pairs of steps. */
    uint64_t step = only_stubs && machine->arch->instruction_alignment == 1 ? 2 * STEP : STEP;
    uint64_t aligned = address - address % step, next = area.end, last_slot = 0;
    struct stub_jump jump;

    for (uint64_t at =
             aligned + (only_stubs ? (MAX_STUB_SIZE + MAX_OPENING_SIZE) / step * step : STEP);
         at + MAX_STUB_SIZE > aligned && at >= area.start && at; at -= step) {
        if (at >= area.end || !find_jump(self, machine, at, &jump) || jump.slot == last_slot)
            continue;

        uint8_t mode = extend_back(self, machine, area, only_stubs, &jump);
        last_slot = jump.slot;
        if (jump.start > address) {
            next = jump.start;
            continue;
        }

        uint64_t end = only_stubs ? MIN(next, jump.start + MAX_STUB_SIZE) : jump.end;
        if (address >= end)
            return NULL;
        struct stub *stub = g_hash_table_lookup(self->owned, GSIZE_TO_POINTER(jump.start));
        if (stub)
            return stub;
        stub = g_new(struct stub, 1);
        *stub = (struct stub){{.address = jump.start,
                               .size = end - jump.start,
                               .name = name_of_slot(self, machine->image, jump.slot),
                               .mode = mode,
                               .has_size = true,
                               .is_function = true,
                               .enclosing = -1},
                              jump.slot};
        g_hash_table_insert(self->owned, GSIZE_TO_POINTER(jump.start), stub);
        return stub;
    }
    return NULL;
}

static bool may_be_among_code(struct pl_image *image, uint64_t address)
{
    const char *const *pattern = pl_arch_linking(image->arch)->stub_names;

    if (!*pattern)
        return false;

    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->code, address);
    if (!symbol || !symbol->has_size)
        return true;
    while (*pattern && !g_pattern_match_simple(*pattern, symbol->name))
        pattern++;
    return *pattern;
}

static struct stubs *stubs_of(struct pl_image *image)
{
    static const struct image_part part = {stubs_new, stubs_free};
    return pl_image_part(image, &part);
}

static const struct code_range *section_at(const struct stubs *self, uint64_t address)
{
    for (unsigned i = 0; i < self->sections->len; i++) {
        const struct code_range *section = &g_array_index(self->sections, struct code_range, i);
        if (address >= section->start && address < section->end)
            return section;
    }
    return NULL;
}

bool pl_is_stub_section(struct pl_image *image, uint64_t address)
{
    return section_at(stubs_of(image), address);
}

const struct stub *pl_stub_at(struct pl_image *image, uint64_t address)
{
    if (!image->arch)
        return NULL;

    struct stubs *self = stubs_of(image);
    const struct code_range *section = section_at(self, address);
    struct code_range area = section ? *section : (struct code_range){0, UINT64_MAX};
    bool only_stubs = section;
    if (!only_stubs && !may_be_among_code(image, address))
        return NULL;

    void *stub;
    if (!g_hash_table_lookup_extended(self->found, GSIZE_TO_POINTER(address), NULL, &stub)) {
        struct flow_machine machine;
        flow_machine_init(&machine, image);
        stub = (void *)search(self, &machine, area, only_stubs, address);
        flow_machine_clear(&machine);
        g_hash_table_insert(self->found, GSIZE_TO_POINTER(address), stub);
    }
    return stub;
}

uint64_t pl_stub_slot(struct pl_image *image, uint64_t address)
{
    struct stubs *self = stubs_of(image);
    struct flow_machine machine;
    struct stub_jump jump;

    if (section_at(self, address)) {
        flow_machine_init(&machine, image);
        bool jumps = find_jump(self, &machine, address, &jump);
        flow_machine_clear(&machine);
        if (jumps)
            return jump.slot;
    }

    const struct stub *stub = pl_stub_at(image, address);
    return stub ? stub->slot : 0;
}

const struct symbol *pl_image_code_symbol(struct pl_image *image, uint64_t address)
{
    const struct stub *stub = pl_stub_at(image, address);
    return stub ? &stub->symbol : pl_symbol_at(pl_image_symbols(image)->code, address);
}

GPtrArray *pl_image_stubs(struct pl_image *image)
{
    const GArray *sections = stubs_of(image)->sections;
    GPtrArray *stubs = g_ptr_array_new();

    for (unsigned i = 0; i < sections->len; i++) {
        struct code_range section = g_array_index(sections, struct code_range, i);
        struct cursor bytes = pl_image_code(image, section.start);

        for (uint64_t at = section.start;
             at < section.end && at - section.start < cursor_left(&bytes);) {
            const struct stub *stub = pl_stub_at(image, at);
            if (stub)
                g_ptr_array_add(stubs, (void *)stub);
            at = MAX(at + STEP, stub ? stub->symbol.address + stub->symbol.size : 0);
        }
    }
    return stubs;
}
