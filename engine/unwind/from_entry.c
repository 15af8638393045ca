#include "engine/unwind/from_entry.h"

#include "engine/base/sorted.h"
#include "engine/flow/callees.h"
#include "engine/unwind/cfi.h"
#include "engine/unwind/frame_analysis.h"

enum {
    MAX_KEPT_SIZE = 32 << 20,     /* of an image's analyses */
    MAX_FUNCTION_SIZE = 64 << 10, /* where nothing says how long one is */
    MAX_PROLOGUE_SIZE = 48,
    MAX_FALSE_PROLOGUES = 12,
};

struct analyses {
    GHashTable *by_entry;
    GHashTable *openers; /* for each pointer looked at, whether it may open a frame, plus 1 */
    size_t size;
};

static void *analyses_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct analyses *analyses = g_new0(struct analyses, 1);

    analyses->by_entry =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_frame_analysis_free);
    analyses->openers = g_hash_table_new(NULL, NULL);
    return analyses;
}

static void analyses_free(void *part)
{
    struct analyses *analyses = part;

    g_hash_table_unref(analyses->by_entry);
    g_hash_table_unref(analyses->openers);
    g_free(analyses);
}

static struct analyses *analyses_of(struct pl_image *image)
{
    static const struct image_part part = {analyses_new, analyses_free};
    return pl_image_part(image, &part);
}

static bool state_in(struct pl_image *image, const struct function *function, int32_t pushed,
                     uint64_t address, bool after_call, struct tracker *state)
{
    struct analyses *analyses = analyses_of(image);
    void *key =
        GSIZE_TO_POINTER((function->entry << 16) + function->ranges[0].end * 2 + function->mode);
    struct frame_analysis *analysis = g_hash_table_lookup(analyses->by_entry, key);

    if (!analysis) {
        if (analyses->size > MAX_KEPT_SIZE) {
            g_hash_table_remove_all(analyses->by_entry);
            analyses->size = 0;
        }
        analysis = pl_frame_analysis_new(image, function, pushed);
        analyses->size += pl_frame_analysis_size(analysis);
        g_hash_table_insert(analyses->by_entry, key, analysis);
    }
    return pl_frame_analysis_state(analysis, address, after_call, state);
}

static struct function function_from(uint64_t entry, uint64_t size, uint8_t mode)
{
    return (struct function){
        .entry = entry, .mode = mode, .range_count = 1, .ranges = {{entry, entry + size}}};
}

/* A cold part, or a routine that its caller has pushed words for, starts with a frame. */
static bool starts_without_frame(struct pl_image *image, uint64_t entry)
{
    const struct pl_arch *arch = image->arch;
    struct frame_description description;
    struct rule rule;

    if (!pl_image_frame_description(image, entry, &description))
        return true;
    return pl_cfi_rule(arch, &description, entry, &rule) && !rule.is_outermost &&
           rule.frame.kind == RECIPE_SUM && rule.frame.base == arch->sp &&
           rule.frame.offset == arch->cfa_bias + pushed_by_call(arch);
}

/* The code that starts .plt has no symbol. Where a call pushes, stubs push one word more for it. */
static bool state_in_plt_header(struct pl_image *image, uint64_t address, struct tracker *state)
{
    enum {
        LARGEST = 64
    };
    GElf_Shdr plt;

    if (!pl_elf_section(image->elf, ".plt", &plt) ||
        address - plt.sh_addr >= MIN(LARGEST, plt.sh_size))
        return false;
    struct function header = function_from(plt.sh_addr, LARGEST, 0);
    struct pl_instruction first;
    bool is_lazy = pl_image_decode(image, plt.sh_addr, 0, &first) &&
                   !pl_instruction_transfer(&first) && first.op_count;
    return state_in(image, &header, is_lazy ? pushed_by_call(image->arch) : 0, address, false,
                    state);
}

static bool state_at(struct pl_image *image, uint64_t address, bool after_call,
                     struct tracker *state)
{
    struct function function;

    if (!after_call && state_in_plt_header(image, address, state))
        return true;
    return pl_function_at(image, address, &function) &&
           (!function.symbol || function.symbol->is_function) &&
           starts_without_frame(image, function.entry) &&
           state_in(image, &function, 0, address, after_call, state);
}

bool pl_rule_from_entry(struct pl_image *image, uint64_t address, bool after_call,
                        struct rule *rule)
{
    struct tracker state;
    return state_at(image, address, after_call, &state) && pl_rule_from_state(&state, rule);
}

enum frame_state pl_frame_state(struct pl_image *image, uint64_t address)
{
    const struct pl_arch *arch = image->arch;
    struct tracker state;

    if (!state_at(image, address, false, &state))
        return FRAME_UNKNOWN;
    struct tracked sp = state.values[arch->sp], link = state.values[arch->link];
    /* The lazy resolver pops what the PLT pushed, the return address among it. */
    bool has_link = !arch->link || tracked_equal(link, tracked_start(arch->link)) ||
                    (link.root == arch->sp && link.loads == 1);
    return tracked_is_near(sp, arch->sp) && sp.offsets[0] >= 0 && has_link ? FRAME_GONE
                                                                           : FRAME_LIVE;
}

static bool lowers_sp(const struct pl_arch *arch, const struct pl_op *op)
{
    return op->dst == arch->sp && op->a.reg == arch->sp && op->b.kind == PL_OPERAND_CONSTANT &&
           (op->kind == PL_OP_ADD ? op->b.value < 0
                                  : op->kind == PL_OP_SUBTRACT && op->b.value > 0);
}

static bool saves_link(const struct pl_arch *arch, const struct pl_op *op)
{
    return arch->link && op->a.reg == arch->link &&
           (op->kind == PL_OP_COPY || (op->kind == PL_OP_STORE && op->memory.base == arch->sp));
}

/* Whether an instruction does what only a prologue does. */
static bool may_open_frame(struct pl_image *image, uint64_t address, uint8_t mode)
{
    GHashTable *openers = analyses_of(image)->openers;
    void *key = GSIZE_TO_POINTER(address | mode), *known = g_hash_table_lookup(openers, key);
    struct pl_instruction instruction;
    bool opens = false;

    if (known)
        return GPOINTER_TO_INT(known) - 1;
    if (pl_image_decode(image, address, mode, &instruction) &&
        !pl_instruction_transfer(&instruction))
        for (const struct pl_op *op = instruction.ops; op < instruction.ops + instruction.op_count;
             op++)
            opens |= op->condition == PL_ALWAYS &&
                     (lowers_sp(image->arch, op) || saves_link(image->arch, op));
    g_hash_table_insert(openers, key, GINT_TO_POINTER(opens + 1));
    return opens;
}

/* Whether the instructions from one address run straight on into the one at another. */
static bool runs_into(struct pl_image *image, uint64_t from, uint64_t to, pl_context context)
{
    struct pl_instruction instruction;

    while (from < to && pl_image_decode(image, from, context, &instruction) &&
           instruction.decoded) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        if (transfer && transfer->condition == PL_ALWAYS)
            return false;
        from += instruction.size;
        context = instruction.next_context;
    }
    return from == to;
}

static uint64_t start_of_prologue(struct pl_image *image, uint64_t start, uint64_t floor,
                                  uint8_t mode, unsigned step)
{
    for (uint64_t at = start; at >= floor + step && start - at < MAX_PROLOGUE_SIZE;) {
        at -= step;
        if (may_open_frame(image, at, mode) && runs_into(image, at, start, mode))
            start = at;
    }
    return start;
}

/* No function starts inside one that a symbol or a frame description covers. */
static uint64_t lowest_start(struct pl_image *image, uint64_t address)
{
    const struct symbol *symbol = sorted_floor(pl_image_symbols(image)->code, address);
    const struct frame_entry *entry = sorted_floor(pl_image_eh_frame(image)->entries, address);
    uint64_t floor = address - MIN(address, MAX_FUNCTION_SIZE);

    if (symbol && symbol->is_function)
        floor = MAX(floor, symbol->address);
    return entry ? MAX(floor, entry->end <= address ? entry->end : entry->start) : floor;
}

bool pl_rule_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode, bool after_call,
                           struct rule *rule)
{
    const struct pl_arch *arch = image->arch;
    unsigned step = arch->instruction_alignment * (arch->mode_mask && !mode ? 2 : 1), misses = 0;
    uint64_t floor = lowest_start(image, address);
    struct tracker state;

    for (uint64_t at = address - address % step;
         at >= floor && at <= address && misses < MAX_FALSE_PROLOGUES; at -= step) {
        if (!may_open_frame(image, at, mode))
            continue;
        at = start_of_prologue(image, at, floor, mode, step);
        struct function function = function_from(at, MAX_FUNCTION_SIZE, mode);
        if (state_in(image, &function, 0, address, after_call, &state) &&
            pl_rule_from_state(&state, rule))
            return true;
        misses++;
    }
    return false;
}
