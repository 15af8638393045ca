/* The steps of a walk for which the site's rule is not enough, and the stack must have a say. */
#include "arch/unwinding.h"
#include "engine/flow/stubs.h"
#include "engine/unwind/walk.h"

static struct lost_frame present_frame(const struct walk *walk)
{
    return (struct lost_frame){
        .cache = walk->unwinder->call_cache,
        .space = walk->space,
        .stack = walk->stack,
        .site = walk->site,
        .bias = walk->frame->address - walk->frame->image_address,
        .sp = walk->registers->values[walk->stack->arch->sp],
        .caller_sp = walk->caller.sp,
        .signature_mask = walk->signature_mask,
        .landing_pad = walk->resumed.landing_pad,
        .overwritten = walk->resumed.return_address,
    };
}

bool pl_mend_return_address(struct walk *walk, const struct rule *rule)
{
    uint64_t held = walk->caller.pc & ~walk->signature_mask;
    struct lost_frame frame = present_frame(walk);
    struct registers of_caller = *walk->registers;

    rule_commit(rule, &walk->caller, &of_caller);
    frame.caller = &of_caller;
    if (rule->loses_pc) {
        walk->caller.pc = pl_infer_return_address(&frame);
        return walk->caller.pc ||
               (walk->site->is_return_address && refuse(walk, PL_END_OVERWRITTEN));
    }
    walk->caller.pc = pl_raiser_return_address(&frame, held);
    walk->resumed = walk->caller.pc == held
                        ? (struct resumption){.is_under_way = walk->site->is_installing}
                        : pl_raiser_resumption(&frame, held);
    return walk->caller.pc || refuse(walk, PL_END_OVERWRITTEN);
}

/* Whether a call links as hooks do, or through the unusual register that the site returns by. */
static bool links_aside(const struct pl_arch *arch, const struct site *site,
                        const struct site *call)
{
    return call->call_link == arch->unwinding->hook_link ||
           (call->call_link == site->returns_through && call->call_link != arch->link);
}

bool pl_leave_helper(struct walk *walk)
{
    static const struct rule no_change = {.via = PL_VIA_CODE};
    const struct site *site = walk->site;
    struct registers *registers = walk->registers;

    if (!(registers->known & register_bit(site->returns_through)) ||
        walk->stack == &walk->patched.view)
        return false;
    walk->place = pl_look_up_return(walk, registers->values[site->returns_through]);

    const struct site *caller = walk->place->site;
    if (!caller || !caller->callee)
        return false;

    const struct call_effect *effect = pl_site_call_effect(caller);
    if (!effect->helper && !effect->pops_link && caller->call_link == walk->stack->arch->link)
        return false;
    bool is_beside = caller->image == site->image;
    bool is_finished = is_beside && pl_finish_helper(effect, site->address, registers, walk->stack,
                                                     &walk->patched);
    /* In a stub, the register may be left over from an earlier call. */
    const struct stub *stub = pl_stub_at(site->image, site->address);

    if (is_finished)
        walk->stack = &walk->patched.view;
    if (is_finished || (effect->pops_link && site->returns_through != caller->call_link))
        walk->after_helper = pl_site(caller->image, caller->address, false, false);
    else if (!links_aside(walk->stack->arch, site, caller) ||
             (stub && stub->symbol.address != caller->callee))
        return false;
    walk->rule = &no_change;
    walk->caller.known = registers->known;
    return true;
}

/* The code that starts the PLT, or the lazy resolver, which alone keeps the hook's link. */
static bool binds_lazily(const struct site *site)
{
    struct function function;

    if (pl_is_stub_section(site->image, site->address))
        return !pl_stub_at(site->image, site->address);

    const struct rule *last = pl_function_at(site->image, site->address, &function)
                                  ? pl_site(site->image, function.body.end, true, true)->table
                                  : NULL;
    return last && rule_recipe(last, site->image->arch->unwinding->hook_link);
}

/* The slot that is being bound, for a stub in that image; or 0. */
static uint64_t slot_being_bound(const struct walk *walk, struct pl_image *image)
{
    const struct pl_arch *arch = walk->stack->arch;
    const struct pl_lazy_binding *binding = &arch->unwinding->lazy_binding;
    const uint64_t *values = walk->registers->values;
    uint64_t offset = values[binding->first_holder];
    GElf_Shdr plt;

    if ((walk->site->image != image || !pl_elf_section(image->elf, ".plt", &plt) ||
         walk->site->address != plt.sh_addr) &&
        stack_read(walk->stack, values[arch->sp] + binding->slot, arch->word_size, &offset) !=
            RULE_OK)
        return 0;

    GElf_Shdr table;
    GElf_Rela relocation;
    Elf_Scn *section = pl_elf_section(image->elf, ".rela.plt", &table);
    return section && table.sh_entsize && offset < table.sh_size &&
                   gelf_getrela(elf_getdata(section, NULL), (int)(offset / table.sh_entsize),
                                &relocation)
               ? relocation.r_offset
               : 0;
}

/* The hook's link may be left over from an earlier call, so it counts only if its call goes to the
 * very stub that is being bound. */
void pl_return_from_binding(struct walk *walk)
{
    pl_reg link = walk->stack->arch->unwinding->hook_link;
    struct registers *registers = walk->registers;

    if (!walk->site || !walk->rule->count || !(registers->known & register_bit(link)) ||
        (walk->site->is_return_address && !rule_recipe(walk->rule, link)) ||
        walk->rule->is_signal_frame)
        return;

    const struct site *caller = pl_look_up_return(walk, registers->values[link])->site;
    const struct stub *stub = caller && caller->call_link == link && caller->callee
                                  ? pl_stub_at(caller->image, caller->callee)
                                  : NULL;

    if (stub && binds_lazily(walk->site) && slot_being_bound(walk, caller->image) == stub->slot) {
        registers->values[walk->stack->arch->link] = walk->caller.pc;
        registers->known |= register_bit(walk->stack->arch->link);
        walk->caller.pc = registers->values[link];
    }
    walk->place = pl_look_up_return(walk, walk->caller.pc);
}

/* How well the caller that a rule gives fits: one more than its enum leads, or 0 if there is none.
 */
static unsigned fit_of(struct walk *walk, const struct rule *rule)
{
    struct lost_frame frame = present_frame(walk);

    return pl_try_rule(walk, rule) ? 1 + pl_call_leads(&frame, walk->caller.pc) : 0;
}

bool pl_choose_in_epilogue(struct walk *walk)
{
    const struct site *site = walk->site;
    unsigned if_taken = fit_of(walk, site->if_taken), if_not = fit_of(walk, site->cross_check);

    if (if_taken == if_not)
        return refuse(walk, PL_END_IMPLAUSIBLE);
    return if_not > if_taken || pl_try_rule(walk, site->if_taken);
}

/* Whether the caller that was just found has a plausible one of its own. */
static bool caller_holds_up(const struct walk *walk)
{
    struct registers registers = *walk->registers;
    struct pl_frame frame = walk->place->frame;
    struct walk next = *walk;

    rule_commit(walk->rule, &walk->caller, &registers);
    next.registers = &registers;
    next.frame = &frame;
    next.site = walk->place->site;
    return next.site && !(next.site->table && next.site->table->is_outermost) &&
           fit_of(&next, next.site->table ?: pl_site_derived(next.site)) > 1 + LEADS_NO;
}

/*
 * The place of a frame's return address gives away the frame pointer that it must have had. Earlier
 * calls may have left such addresses in the frame, but seldom a sound frame above them. The lowest
 * place is right if the suspect register agrees with it. Otherwise there must be just one whose
 * call is known to lead here.
 */
static bool recover_base(struct walk *walk, const struct rule *table)
{
    const struct pl_arch *arch = walk->stack->arch;
    const struct recipe *pc = rule_recipe(table, arch->pc);
    const struct resumption resumed = walk->resumed;
    struct lost_frame frame = present_frame(walk);
    uint64_t *base = &walk->registers->values[table->frame.base], suspect = *base, found = 0;
    /* A nameless fragment cannot always be traced to the function that was called. */
    enum leads enough =
        pl_image_code_symbol(walk->site->image, walk->site->address - 1) ? LEADS_PERHAPS : LEADS_NO;
    struct mapped_code code;

    if (table->frame.kind != RECIPE_SUM || pc->kind != RECIPE_LOAD || pc->base)
        return false;
    walk->registers->known |= register_bit(table->frame.base);
    for (uint64_t at = frame.sp; at - frame.sp < MAX_SCANNED_BYTES; at += arch->word_size) {
        uint64_t word = pl_stack_word(&frame, at);
        if (!word || !pl_locate_code(&frame, word, &code))
            continue;

        enum leads leads =
            pl_call_leads(&frame, word == resumed.landing_pad ? resumed.return_address : word);

        *base = at - pc->offset - table->frame.offset;

        bool is_sound = leads >= enough && pl_try_rule(walk, table) && caller_holds_up(walk);
        walk->resumed = resumed;
        if (!is_sound)
            continue;
        if (enough != LEADS_YES && *base == suspect)
            return true;
        if (found)
            return false;
        found = leads == LEADS_YES ? *base : 0;
        enough = LEADS_YES;
    }
    return (*base = found);
}

bool pl_avoid_suspect(struct walk *walk, bool *found)
{
    const struct rule *table = walk->site->table ?: pl_site_derived(walk->site);
    pl_reg sp = walk->stack->arch->sp;

    if (walk->frame->address == pl_code_address(walk->stack->arch, walk->resumed.return_address))
        walk->suspect &= ~walk->registers->known;
    if (!table || table->is_outermost || table->frame.base == sp ||
        !(walk->suspect & register_bit(table->frame.base)))
        return false;

    const struct rule *derived = pl_site_derived(walk->site);
    *found = derived && derived->frame.base == sp && pl_try_rule(walk, derived);
    if (*found || !walk->resumed.is_under_way)
        return *found;
    *found = recover_base(walk, table) && pl_try_rule(walk, table);
    walk->end = PL_END_OVERWRITTEN;
    return true;
}

void pl_update_suspect(struct walk *walk)
{
    for (unsigned i = 0; i < walk->rule->count; i++)
        walk->suspect &= ~register_bit(walk->rule->recipes[i].target);
    if (walk->site && walk->site->raiser)
        walk->suspect = ~register_bit(FRAME_ADDRESS);
}

bool pl_is_left_over(const struct walk *walk, const struct site *callee)
{
    const struct pl_frame *frame = walk->frame;
    struct lost_frame lost = present_frame(walk);

    if (!callee || !walk->stack->arch->link || !frame->is_return_address || !walk->site ||
        !walk->site->callee || walk->unwinder->tables_only)
        return false;
    lost.site = callee;
    lost.bias = frame[-1].address - frame[-1].image_address;
    return pl_call_leads(&lost, frame->address | walk->site->mode) == LEADS_NO;
}
