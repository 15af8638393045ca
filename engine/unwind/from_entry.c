#include "engine/unwind/from_entry.h"

#include "engine/flow/code.h"
#include "engine/unwind/cfi.h"
#include "engine/unwind/frame_analysis.h"

enum {
    MAX_KEPT_SIZE = 32 << 20
}; /* of an image's analyses */

struct analyses {
    GHashTable *by_entry;
    size_t size;
};

static void *analyses_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct analyses *analyses = g_new0(struct analyses, 1);

    analyses->by_entry =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_frame_analysis_free);
    return analyses;
}

static void analyses_free(void *part)
{
    struct analyses *analyses = part;

    g_hash_table_unref(analyses->by_entry);
    g_free(analyses);
}

static struct analyses *analyses_of(struct pl_image *image)
{
    static const struct image_part part = {analyses_new, analyses_free};
    return pl_image_part(image, &part);
}

static bool state_in(struct pl_image *image, const struct function *function, int32_t pushed,
                     uint64_t address, bool after_call, struct frame_tracker *state)
{
    struct analyses *analyses = analyses_of(image);
    void *key = GSIZE_TO_POINTER((function->entry << 16) + function->body.end * 2 + function->mode);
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
    return (struct function){.entry = entry, .mode = mode, .body = {entry, entry + size}};
}

bool pl_state_from(struct pl_image *image, uint64_t entry, uint8_t mode, uint64_t address,
                   bool after_call, struct frame_tracker *state)
{
    struct function function = function_from(entry, MAX_FUNCTION_SIZE, mode);
    return state_in(image, &function, 0, address, after_call, state);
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
static bool state_in_plt_header(struct pl_image *image, uint64_t address,
                                struct frame_tracker *state)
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
                     struct frame_tracker *state)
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
    struct frame_tracker state;
    return state_at(image, address, after_call, &state) && pl_rule_from_state(&state, rule);
}

bool pl_rule_for_lost_return(struct pl_image *image, uint64_t address, bool after_call,
                             struct rule *rule)
{
    const struct pl_arch *arch = image->arch;
    struct frame_tracker state;

    if (!state_at(image, address, after_call, &state)) {
        if (after_call)
            return false;
        pl_tracker_init(&state, image);
        for (pl_reg reg = 1; reg < arch->register_count; reg++)
            if (reg != arch->sp)
                state.values[reg].root = ROOT_UNKNOWN;
    }
    return pl_rule_without_return(&state, rule);
}

/* A leaf's link register would give the same caller whatever the stack pointer is. */
bool pl_rule_if_epilogue_is_skipped(struct pl_image *image, uint64_t address, struct rule *rule)
{
    struct frame_tracker state;

    if (!state_at(image, address, false, &state) || !state.may_have_popped)
        return false;

    struct frame_tracker from_slot = state;
    from_slot.values[image->arch->link] = (struct tracked){0};
    return pl_rule_from_state(&from_slot, rule) || pl_rule_from_state(&state, rule);
}

/* Whether straight code from address sets the stack pointer to something that is not followed. */
static bool switches_stacks(const struct frame_tracker *at_address, uint64_t address)
{
    struct frame_tracker state = *at_address;
    struct pl_instruction instruction = {.next_context = pl_image_mode_at(state.image, address)};
    pl_reg sp = state.arch->sp;

    for (unsigned i = 0; i < MAX_HELPER_INSTRUCTIONS; i++, address += instruction.size) {
        if (!pl_image_decode(state.image, address, instruction.next_context, &instruction) ||
            pl_instruction_transfer(&instruction))
            break;
        pl_tracker_run(&state, address, instruction.ops, instruction.op_count, false);
    }
    return state.values[sp].root != sp;
}

enum frame_state pl_frame_state(struct pl_image *image, uint64_t address)
{
    const struct pl_arch *arch = image->arch;
    struct frame_tracker state;

    if (!state_at(image, address, false, &state))
        return FRAME_UNKNOWN;
    struct tracked sp = state.values[arch->sp], link = state.values[arch->link];
    bool overwritten = link.root == ROOT_SPENT || (link.loads == 1 && link.root != arch->sp) ||
                       (!link.root && switches_stacks(&state, address));
    struct rule rule;
    if (arch->link && overwritten && tracked_is_near(sp, arch->sp) &&
        state.slot_count < MAX_SLOTS && !pl_rule_from_state(&state, &rule))
        return FRAME_ABANDONED;
    if (sp.loads && sp.root && sp.root == arch->arguments[0])
        return FRAME_SWITCHED;
    /* The lazy resolver pops what the PLT pushed, the return address among it. */
    bool has_link = !arch->link || tracked_equal(link, tracked_start(arch->link)) ||
                    (link.root == arch->sp && link.loads == 1);
    return tracked_is_near(sp, arch->sp) && sp.offsets[0] >= 0 && has_link ? FRAME_GONE
                                                                           : FRAME_LIVE;
}
