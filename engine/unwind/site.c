#include "engine/unwind/site.h"

#include "arch/unwinding.h"
#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/flow/stubs.h"
#include "engine/unwind/cfi.h"
#include "engine/unwind/conventions.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/from_exit.h"
#include "engine/unwind/go_frames.h"
#include "engine/unwind/prologue.h"
#include "engine/unwind/raiser.h"
#include "engine/unwind/thunks.h"
#include "engine/unwind/trampoline.h"

static const struct rule outermost = {.via = PL_VIA_CODE, .is_outermost = true};

static uint64_t instruction_byte(const struct site *site)
{
    return site->address - site->is_return_address;
}

static bool cfi_rule(struct pl_image *image, uint64_t address, struct rule *rule)
{
    struct frame_description description;

    if (!pl_image_frame_description(image, address, &description) ||
        !pl_cfi_rule(image->arch, &description, address, rule))
        return false;
    /* A thunk may pose as a signal frame, so as to give the target of its jump as its caller. */
    return !rule->is_signal_frame || rule->is_outermost ||
           rule_recipe(rule, image->arch->pc)->kind != RECIPE_SUM;
}

/* The layout of a signal frame is the kernel's ABI, and trampolines' CFI is often wrong. */
static bool signal_rule(const struct site *site, struct rule *rule)
{
    struct rule described;

    if (!pl_trampoline_rule(site->image, site->address, rule))
        return false;
    if (site->image->arch->unwinding->signal_frames_vary &&
        cfi_rule(site->image, site->address, &described) && described.is_signal_frame)
        *rule = described;
    return true;
}

/* glibc's wrapper of main lies under the table of the entry point, which has no caller. */
static bool only_follows_start_up(const struct site *site, const struct rule *rule)
{
    struct pl_image *image = site->image;
    uint64_t entry = pl_code_address(image->arch, image->header.e_entry);
    struct frame_description description;

    return rule->is_outermost && !site->is_return_address && pl_is_start_up_code(image, entry) &&
           pl_image_frame_description(image, site->address, &description) &&
           pl_code_address(image->arch, description.start) == entry;
}

static struct rule *find_table_rule(const struct site *site, bool tables_only)
{
    uint64_t address = instruction_byte(site);
    struct rule rule;

    if (signal_rule(site, &rule))
        return pl_rule_keep(site->image->arch, &rule);
    if (pl_is_start_up_code(site->image, address))
        return pl_rule_keep(site->image->arch, &outermost);
    if (cfi_rule(site->image, address, &rule))
        return !tables_only && only_follows_start_up(site, &rule)
                   ? NULL
                   : pl_rule_keep(site->image->arch, &rule);
    if ((site->is_return_address || tables_only) && pl_own_table_rule(site->image, address, &rule))
        return pl_rule_keep(site->image->arch, &rule);
    return NULL;
}

/* A recipe in terms of a register, where the frame address is a mere sum. */
static struct recipe plain_recipe(const struct rule *rule, pl_reg target)
{
    struct recipe recipe = *rule_recipe(rule, target);

    if (recipe.base == FRAME_ADDRESS && recipe.kind <= RECIPE_LOAD &&
        rule->frame.kind == RECIPE_SUM) {
        recipe.base = rule->frame.base;
        recipe.vectors += rule->frame.vectors;
        recipe.offset = (int32_t)((int64_t)recipe.offset + rule->frame.offset);
    }
    return recipe;
}

static bool give_the_same(const struct rule *a, const struct rule *b, pl_reg target)
{
    struct recipe first = plain_recipe(a, target), second = plain_recipe(b, target);

    return first.base != FRAME_ADDRESS && first.kind == second.kind && first.base == second.base &&
           first.offset == second.offset && first.vectors == second.vectors;
}

static enum exit_found search_exit(const struct site *site, enum exit_search search,
                                   struct rule *rule)
{
    return pl_rule_from_exit(site->image, site->address | site->mode, site->is_return_address,
                             search, rule);
}

/* longjmp's table describes the frame that it is about to land in, through its argument. */
static bool table_looks_elsewhere(const struct site *site)
{
    const struct pl_arch *arch = site->image->arch;
    pl_reg base = site->table->frame.base;

    return site->table->frame.kind <= RECIPE_LOAD && arch->registers[base].role == PL_ROLE_SCRATCH;
}

/* After a callee that pops a word, LLVM lowers the stack pointer again, and its table shows
 * neither.
 */
static bool precedes_undescribed_fall(const struct site *site)
{
    enum {
        FARTHEST = 6
    };
    const struct pl_arch *arch = site->image->arch;
    struct pl_instruction instruction;
    uint64_t at = site->address;
    struct rule after;

    if (arch->arguments[0] || site->is_return_address || site->table->frame.base != arch->sp)
        return false;
    for (unsigned i = 0; i < FARTHEST && pl_image_decode(site->image, at, 0, &instruction) &&
                         !pl_instruction_transfer(&instruction);
         i++) {
        at += instruction.size;
        for (const struct pl_op *op = instruction.ops; op < instruction.ops + instruction.op_count;
             op++)
            if (op->dst == arch->sp)
                return op->kind == PL_OP_SUBTRACT && cfi_rule(site->image, at, &after) &&
                       after.frame.base == arch->sp &&
                       after.frame.offset == site->table->frame.offset;
    }
    return false;
}

static bool find_cross_check(struct site *site, struct rule *rule)
{
    const struct pl_arch *arch = site->image->arch;
    const struct rule *table = site->table;
    struct rule other;

    if (pl_thunk_rule(site, rule))
        return true;
    /* The callee may have popped what only the whole function shows. */
    if (site->is_return_address && !table && !arch->link)
        return false;
    /* Where a call pushes, compilers describe every instruction, and a table that is off by a word
     * mostly gives an implausible caller. Following the code there would cost more than all else.
     */
    if (table && !arch->link && !table->is_outermost)
        return (table_looks_elsewhere(site) || precedes_undescribed_fall(site)) &&
               pl_rule_from_entry(site->image, instruction_byte(site), site->is_return_address,
                                  rule);
    /* No compiler describes the word that it pushes for such a hook. */
    if (site->callee && pl_site_call_effect(site)->pops_link)
        return pl_rule_from_entry(site->image, instruction_byte(site), true, rule);
    /* A raiser's way out leads to the frame that catches. */
    if (site->raiser)
        return !site->is_return_address &&
               pl_rule_from_entry(site->image, site->address, false, rule);
    if (arch->status && !site->is_return_address &&
        pl_rule_if_epilogue_is_skipped(site->image, site->address, rule) &&
        search_exit(site, SEARCH_TAKEN, &other) == FOUND_RETURN) {
        site->if_taken = pl_rule_keep(arch, &other);
        return true;
    }

    bool has_exit =
        pl_rule_from_straight_exit(site->image, site->address | site->mode, site->is_return_address,
                                   rule, &site->returns_through);
    /* Only its table shows that a function is called through a register of its own. */
    if (table && !table->is_outermost && !(table->lost & register_bit(arch->link)) && arch->link &&
        !site->returns_through)
        return false;
    /* swapcontext leaves by loading a stack pointer, much as a frame of variable size does. */
    if (has_exit && rule->frame.kind == RECIPE_LOAD && rule->frame.base != arch->sp &&
        pl_rule_from_entry(site->image, instruction_byte(site), site->is_return_address, &other))
        *rule = other;
    if (has_exit)
        return !site->is_return_address || !table || !give_the_same(rule, table, arch->pc) ||
               !give_the_same(rule, table, arch->sp);
    return table && !site->is_return_address && !table->is_outermost &&
           pl_rule_from_entry(site->image, site->address, false, rule);
}

/* A call that is patched in at run time, as for tracing, is padding in the file. */
static bool follows_patch_point(const struct site *site)
{
    enum {
        SMALLEST = 4,
        LARGEST = 9
    };
    struct pl_instruction instruction;
    struct function function;

    for (unsigned size = SMALLEST; size <= LARGEST && !site->image->arch->link; size++)
        if (pl_image_decode(site->image, site->address - size, site->mode, &instruction) &&
            instruction.size == size && !instruction.op_count)
            return pl_function_at(site->image, instruction.address, &function) &&
                   pl_function_holds(&function, site->address);
    return false;
}

static bool follows_call(struct site *site)
{
    struct made_call call;

    if (pl_call_before(site->image, site->address | site->mode, &call)) {
        site->callee = call.target;
        site->call_link = call.link;
        return true;
    }
    /* An image may have the names of code without its bytes. */
    struct cursor code = pl_image_code(site->image, site->address - 1);
    return !cursor_left(&code) || follows_patch_point(site);
}

/* A raiser overwrites the slot of the stack pointer too, where there is one. */
static void distrust_saved_sp(const struct pl_arch *arch, struct rule *table)
{
    for (unsigned i = 0; i < table->count; i++)
        if (table->recipes[i].target == arch->sp)
            table->recipes[i] = (struct recipe){.target = arch->sp, .offset = -arch->cfa_bias};
}

/* A table that names another register than the link register has allowed for the loss of that. */
static bool relies_on_link(const struct site *site)
{
    const struct pl_arch *arch = site->image->arch;

    return !site->table ||
           (!site->table->is_outermost && (rule_recipe(site->table, arch->pc)->base == arch->link ||
                                           table_looks_elsewhere(site)));
}

/* After a switch of stacks, only a table can say where the function is bound for. */
static bool has_lost_frame(const struct site *site)
{
    enum frame_state state =
        relies_on_link(site) ? pl_frame_state(site->image, site->address) : FRAME_UNKNOWN;

    return state == FRAME_ABANDONED || (state == FRAME_SWITCHED && !site->table);
}

/* A goroutine's first return address is made up, and follows no call. */
static bool examine_go(struct site *site, bool tables_only)
{
    struct rule rule, unused;

    if (!pl_go_rule(site->image, instruction_byte(site), site->is_return_address, &rule) ||
        signal_rule(site, &unused))
        return false;
    site->table = pl_rule_keep(site->image->arch, &rule);
    /* Only a sampled function in assembly can have overwritten its return address. */
    site->has_derived |= site->is_return_address;
    site->has_last_resort = site->is_go = true;
    site->is_plausible = tables_only || !site->is_return_address ||
                         (rule.is_outermost && !rule.is_stack_switch) || follows_call(site);
    return true;
}

static void examine(struct site *site, bool tables_only)
{
    struct rule rule;

    if (examine_go(site, tables_only))
        return;
    site->table = find_table_rule(site, tables_only);
    if (site->table && site->table->is_signal_frame)
        site->is_return_address = false;
    site->is_plausible = tables_only || !site->is_return_address || follows_call(site);
    if (tables_only || !site->is_plausible || (site->table && site->table->is_signal_frame))
        return;

    /* makecontext makes such a call for its address, and plants that at the base of a new stack. */
    if (site->callee && site->image->arch->link && pl_site_call_effect(site)->is_jump) {
        g_free(site->table);
        site->table = pl_rule_keep(site->image->arch, &outermost);
        return;
    }
    site->raiser = pl_raiser_at(site);
    if (site->raiser && site->table) {
        distrust_saved_sp(site->image->arch, site->table);
        site->is_installing = pl_raiser_is_installing(site);
    }
    if (!site->is_return_address && (site->image->arch->link || !site->table))
        site->thread_start = pl_thread_start(site->image, site->address | site->mode);
    if (!site->is_return_address && site->image->arch->link && has_lost_frame(site)) {
        g_clear_pointer(&site->table, g_free);
        site->has_derived = true;
    }
    if (!(site->table && site->table->is_outermost && site->is_return_address) &&
        !site->has_derived && find_cross_check(site, &rule))
        site->cross_check = pl_rule_keep(site->image->arch, &rule);
    if (site->image->arch->unwinding->hook_link && pl_stub_at(site->image, site->address))
        site->returns_through = site->image->arch->unwinding->hook_link;
}

static bool is_never_returned_to(const struct site *site)
{
    struct made_call call;

    return site->is_return_address &&
           pl_call_before(site->image, site->address | site->mode, &call) &&
           (call.target ? pl_never_returns(site->image, call.target)
                        : call.slot && pl_slot_never_returns(site->image, call.slot));
}

/* From the surest way to the least sure. */
static bool derive(const struct site *site, struct rule *rule)
{
    struct pl_image *image = site->image;
    uint64_t address = instruction_byte(site);
    bool after_call = site->is_return_address;

    if (pl_rule_from_entry(image, address, after_call, rule))
        return true;
    /* Such a function leaves for another frame than its caller's. */
    if (!image->arch->link && site->table && table_looks_elsewhere(site))
        return false;
    /* What follows such a call may be another function, and so may the way out that it leads to. */
    if (!image->arch->link && is_never_returned_to(site)) {
        if (pl_rule_from_prologue(image, address, site->mode, after_call, rule))
            return true;
        if (site->table)
            return false;
    }
    if (search_exit(site, SEARCH_WIDE, rule) == FOUND_RETURN ||
        pl_rule_from_prologue(image, address, site->mode, after_call, rule))
        return true;
    if (pl_stub_at(image, address))
        return search_exit(site, SEARCH_WIDE, rule) != FOUND_NOTHING;
    return search_exit(site, SEARCH_PAST_JUMPS, rule) != FOUND_NOTHING ||
           pl_own_table_rule(image, address, rule);
}

const struct rule *pl_site_derived(struct site *site)
{
    struct rule rule;

    if (!site->has_derived && derive(site, &rule))
        site->derived = pl_rule_keep(site->image->arch, &rule);
    site->has_derived = true;
    return site->derived;
}

static bool find_last_resort(const struct site *site, struct rule *rule)
{
    struct pl_image *image = site->image;
    uint64_t address = instruction_byte(site);

    if (image->arch->link)
        return pl_rule_for_lost_return(image, address, site->is_return_address, rule) ||
               (site->is_return_address &&
                pl_rule_for_lost_return_from_prologue(image, address, site->mode, rule));
    /* The way out may have passed a call that pops, which only the way in can show. */
    return !site->table && !image->arch->arguments[0] &&
           pl_rule_from_prologue(image, address, site->mode, site->is_return_address, rule);
}

const struct rule *pl_site_last_resort(struct site *site)
{
    struct rule rule;

    if (!site->has_last_resort && find_last_resort(site, &rule))
        site->last_resort = pl_rule_keep(site->image->arch, &rule);
    site->has_last_resort = true;
    return site->last_resort;
}

static void site_free(void *data)
{
    struct site *site = data;

    g_free(site->table);
    g_free(site->cross_check);
    g_free(site->if_taken);
    g_free(site->derived);
    g_free(site->last_resort);
    g_free(site);
}

static void *sites_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, site_free);
}

struct site *pl_site(struct pl_image *image, uint64_t pointer, bool is_return_address,
                     bool tables_only)
{
    static const struct image_part part = {sites_new, (GDestroyNotify)g_hash_table_unref};
    GHashTable *sites = pl_image_part(image, &part);
    void *key = GSIZE_TO_POINTER(pointer << 2 | is_return_address << 1 | tables_only);
    struct site *site = g_hash_table_lookup(sites, key);

    if (site)
        return site;
    site = g_new(struct site, 1);
    *site = (struct site){
        .image = image,
        .address = pointer & ~(uint64_t)image->arch->mode_mask,
        .mode =
            is_return_address ? pointer & image->arch->mode_mask : pl_likely_mode(image, pointer),
        .is_return_address = is_return_address,
        .has_derived = tables_only,
        .has_last_resort = tables_only,
    };
    examine(site, tables_only);
    g_hash_table_insert(sites, key, site);
    return site;
}
