#include "engine/unwind/from_exit.h"

#include "arch/unwinding.h"
#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/tracker.h"

enum {
    STRAIGHT_BUDGET = MAX_HELPER_INSTRUCTIONS,
    WIDE_BUDGET = 4000
};

struct exit_path {
    uint64_t address;
    pl_context context;
    enum pl_condition assumed; /* holds for the conditional epilogue that the path is in */
    struct frame_tracker tracker;
};

struct path_search {
    struct pl_image *image;
    enum exit_search kind;
    unsigned budget;
    GHashTable *seen;
    GQueue pending; /* paths that pass fewer calls come first: a call may never come back */
    enum exit_found found;
    struct rule *rule;
    pl_reg returns_through;
};

/* The frame address is the word that the stack pointer is loaded from, if it is loaded. */
static bool make_recipe(struct tracked value, struct tracked sp, struct recipe *recipe)
{
    bool via_frame = sp.loads && value.loads && value.root == sp.root &&
                     value.offsets[0] == sp.offsets[0] && value.vectors == sp.vectors;

    if (!value.root || value.root >= ROOT_CONSTANT)
        return false;
    recipe->base = via_frame ? FRAME_ADDRESS : value.root;
    recipe->offset = value.offsets[via_frame];
    recipe->vectors = via_frame ? 0 : value.vectors;
    recipe->kind = value.loads > via_frame ? RECIPE_LOAD : RECIPE_SUM;
    return value.loads == via_frame ||
           (value.loads == via_frame + 1 && value.offsets[value.loads] == 0);
}

static bool add_recipe(struct rule *rule, pl_reg target, struct tracked value, struct tracked sp)
{
    struct recipe recipe = {.target = target};

    if (!make_recipe(value, sp, &recipe))
        return false;
    rule->recipes[rule->count++] = recipe;
    return true;
}

/* Rejects what no function's exit looks like: it is then reached through a call that never returns,
 * or is a switch of stacks. */
static bool is_sound(const struct pl_arch *arch, struct tracked pc, struct tracked sp)
{
    if (sp.loads > 1 || (tracked_is_near(sp, arch->sp) && sp.offsets[0] < pushed_by_call(arch)))
        return false;
    if (sp.root >= arch->register_count ||
        (sp.loads && arch->registers[sp.root].role != PL_ROLE_PRESERVED))
        return false;
    return pc.loads ? pc.root == sp.root || pc.root == arch->sp || pc.root == arch->fp
                    : pc.offsets[0] == 0;
}

/* A prologue may set up its frame pointer and then save a register through the stack pointer. Seen
 * from in between, the epilogue loads a word that has yet to be written. The return address may
 * have been moved to another register first. */
static bool is_saved_out_of_sight(const struct frame_tracker *tracker, pl_reg reg,
                                  struct tracked loaded)
{
    for (const struct stack_slot *slot = tracker->slots;
         slot < tracker->slots + tracker->slot_count; slot++)
        if (loaded.loads &&
            (tracked_equal(slot->value, tracked_start(reg)) ||
             (reg == tracker->arch->link && slot->address.offsets[0] == loaded.offsets[0])) &&
            slot->address.root != loaded.root &&
            (slot->address.root == tracker->arch->sp || slot->address.root == tracker->arch->fp))
            return true;
    return false;
}

/* link is the register that the call went through, whose old value is gone. */
static bool make_rule(const struct frame_tracker *tracker, struct tracked pc, struct tracked sp,
                      pl_reg link, struct rule *rule)
{
    const struct pl_arch *arch = tracker->arch;

    *rule = (struct rule){
        .via = PL_VIA_CODE,
        .frame = {.kind = sp.loads ? RECIPE_LOAD : RECIPE_SUM,
                  .base = sp.root,
                  .offset = sp.offsets[0],
                  .vectors = sp.vectors},
        .lost = register_bit(link),
    };
    if (!is_sound(arch, pc, sp) || !add_recipe(rule, arch->pc, pc, sp) ||
        !add_recipe(rule, arch->sp, sp, sp))
        return false;
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        struct tracked value = tracker->values[reg];
        if (reg == arch->pc || reg == arch->sp || reg == link ||
            tracked_equal(value, tracked_start(reg)))
            continue;
        if (!is_worth_recovering(arch, reg) || is_saved_out_of_sight(tracker, reg, value) ||
            !add_recipe(rule, reg, value, sp))
            rule->lost |= register_bit(reg);
    }
    return true;
}

static void offer(struct path_search *search, enum exit_found found,
                  const struct frame_tracker *tracker, struct tracked pc, struct tracked sp,
                  pl_reg link)
{
    struct rule rule;

    if (found <= search->found || !make_rule(tracker, pc, sp, link, &rule))
        return;
    *search->rule = rule;
    search->found = found;
    if (found == FOUND_RETURN)
        search->budget = 0;
    if (tracker->arch->link && is_saved_out_of_sight(tracker, tracker->arch->link, pc))
        search->found = FOUND_DOUBTFUL;
}

/* The function that a tail call reaches finds things as if it had been called. */
static void offer_jump(struct path_search *search, const struct frame_tracker *tracker,
                       uint64_t address, struct tracked target)
{
    const struct pl_arch *arch = tracker->arch;
    struct tracked sp = tracker->values[arch->sp];
    struct tracked pc = arch->link ? tracker->values[arch->link] : pl_tracker_load(tracker, sp);
    /* A slot that is still inside the frame was only read, or has a new frame around it. */
    bool reloaded = arch->link && pc.loads && pc.root == sp.root &&
                    !tracked_equal(pc, tracker->from_hook) &&
                    (sp.loads || pc.offsets[0] < (int64_t)sp.offsets[0] + arch->caller_save_area);
    enum frame_state state = reloaded ? FRAME_GONE : pl_frame_state(search->image, address);

    /* A hook that pops the link register for its caller returns by a jump. */
    if (reloaded && arch->unwinding->has_popping_hooks &&
        pc.offsets[0] + arch->word_size == sp.offsets[0] &&
        (tracked_equal(target, tracked_start(arch->link)) ||
         (target.loads == 1 && target.root == pc.root &&
          target.offsets[0] + arch->word_size == pc.offsets[0]))) {
        sp.offsets[0] = pc.offsets[0];
        offer(search, FOUND_RETURN, tracker, target, sp, arch->link);
        return;
    }
    if ((arch->unwinding->has_popping_hooks || arch->unwinding->hook_link) &&
        tracked_equal(sp, tracked_start(arch->sp)) && target.root < arch->register_count &&
        tracked_is_near(target, target.root))
        search->returns_through = target.root;
    sp.offsets[sp.loads] += pushed_by_call(arch);
    if (state == FRAME_GONE || state == FRAME_UNKNOWN)
        offer(search, state == FRAME_GONE ? FOUND_RETURN : FOUND_DOUBTFUL, tracker, pc, sp,
              arch->link);
}

/* A rule gives the stack pointer as it was at the call, whatever a return pops beyond that. */
static void offer_return(struct path_search *search, struct tracked old_sp,
                         const struct frame_tracker *after, const struct pl_op *transfer)
{
    const struct pl_arch *arch = after->arch;
    struct tracked pc = pl_tracker_operand(after, transfer->a), sp = after->values[arch->sp];
    pl_reg link = arch->link && transfer->a.reg < PL_FLAGS ? transfer->a.reg : arch->link;

    /* To pop the pc from wherever a scratch register points is to switch stacks, unless calls push
     * and the address was there all along, as it is for a function that has aligned its stack. Nor
     * does a return take its address from a register that its caller expects to be kept. */
    bool is_kept = arch->link && !pc.loads && pc.root < arch->register_count &&
                   pc.root != arch->link && arch->registers[pc.root].role == PL_ROLE_PRESERVED;
    if ((is_kept || (transfer->a.reg >= PL_TEMP && (arch->link || !pc.loads))) &&
        sp.root < arch->register_count && arch->registers[sp.root].role == PL_ROLE_SCRATCH) {
        search->budget = 0;
        return;
    }
    if (arch->link && pc.root && pc.root < arch->register_count &&
        tracked_equal(pc, tracked_start(pc.root)))
        search->returns_through = pc.root;
    if (!arch->link && sp.root != ROOT_OPAQUE) {
        sp = old_sp;
        sp.offsets[sp.loads] += pushed_by_call(arch);
    }
    offer(search, FOUND_RETURN, after, pc, sp, link);
}

static void go_to(struct exit_path *path, uint64_t pointer)
{
    path->address = pl_code_address(path->tracker.arch, pointer) & pl_word_mask(path->tracker.arch);
    path->context = pointer & path->tracker.arch->mode_mask;
}

/* Takes a transfer other than a call. Returns whether the path goes on. */
static bool take(struct path_search *search, struct exit_path *path,
                 const struct pl_instruction *instruction)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);
    struct frame_tracker *tracker = &path->tracker;
    const struct pl_arch *arch = tracker->arch;

    struct tracked old_sp = tracker->values[arch->sp];

    pl_tracker_run(tracker, instruction->address, instruction->ops, instruction->op_count, true);
    struct tracked target = pl_tracker_operand(tracker, transfer->a);
    if (pl_operand_is_fixed(transfer->a) || target.root == ROOT_CONSTANT) {
        go_to(path, pl_operand_is_fixed(transfer->a) ? transfer->a.value : target.offsets[0]);
        return transfer->kind != PL_OP_TRAP;
    }
    if (transfer->kind == PL_OP_RETURN)
        offer_return(search, old_sp, tracker, transfer);
    else if (transfer->kind == PL_OP_BRANCH)
        offer_jump(search, tracker, instruction->address, target);
    path->address += instruction->size;
    return transfer->kind == PL_OP_BRANCH && search->kind == SEARCH_PAST_JUMPS;
}

/* With a link register, running on into another function spends the return address, and shows. */
static bool call_comes_back(struct path_search *search, const struct pl_op *call)
{
    const struct pl_arch *arch = search->image->arch;

    if (search->kind <= SEARCH_TAKEN)
        return arch->link;
    return !pl_operand_is_fixed(call->a) || !pl_never_returns(search->image, call->a.value);
}

static void branch_off(struct path_search *search, const struct exit_path *path,
                       const struct pl_instruction *instruction)
{
    struct exit_path *other = g_memdup2(path, sizeof(*path));

    if (take(search, other, instruction))
        g_queue_push_head(&search->pending, other);
    else
        g_free(other);
}

/* A run of conditional instructions may pop the frame and leave. Another path runs them all. */
static void branch_into_epilogue(struct path_search *search, const struct exit_path *path,
                                 const struct pl_instruction *instruction)
{
    for (const struct pl_op *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++)
        if (op->dst == search->image->arch->sp && op->condition != PL_ALWAYS) {
            struct exit_path *other = g_memdup2(path, sizeof(*path));

            other->assumed = op->condition;
            g_queue_push_head(&search->pending, other);
            return;
        }
}

/* Makes the operations certain that the search takes to run. Fails where an assumption ends. */
static bool assume(const struct path_search *search, const struct exit_path *path,
                   struct pl_instruction *instruction)
{
    bool applies = path->assumed == PL_ALWAYS;

    for (struct pl_op *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->condition != PL_ALWAYS &&
            (search->kind == SEARCH_TAKEN || op->condition == path->assumed)) {
            op->condition = PL_ALWAYS;
            applies = true;
        }
    return applies;
}

/* Returns whether the path is to be taken up again later. */
static bool follow(struct path_search *search, struct exit_path *path)
{
    struct pl_instruction instruction;

    while (search->budget &&
           (!search->seen || path->assumed != PL_ALWAYS ||
            g_hash_table_add(search->seen, GSIZE_TO_POINTER(path->address))) &&
           pl_image_decode(search->image, path->address, path->context, &instruction) &&
           instruction.decoded) {
        pl_expose_jump(search->image, &instruction);
        if (!assume(search, path, &instruction))
            return false;

        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        bool is_call = transfer && transfer->kind == PL_OP_CALL;
        bool leaves = transfer && !is_call && transfer->kind != PL_OP_SYSCALL;
        bool is_certain = transfer && transfer->condition == PL_ALWAYS;

        search->budget--;
        path->tracker.keeps_any_store &= !is_call && (is_certain || !leaves);
        if (leaves && is_certain) {
            path->assumed = PL_ALWAYS;
            if (!take(search, path, &instruction))
                return false;
            continue;
        }
        if (leaves && search->kind <= SEARCH_TAKEN)
            return false;
        if (leaves && !path->tracker.may_have_popped &&
            (pl_operand_is_fixed(transfer->a) || transfer->kind == PL_OP_RETURN))
            branch_off(search, path, &instruction);
        if (!transfer && search->seen && !path->tracker.may_have_popped)
            branch_into_epilogue(search, path, &instruction);
        if (is_call && is_certain && !call_comes_back(search, transfer))
            return false;
        pl_tracker_run(&path->tracker, path->address, instruction.ops, instruction.op_count, false);
        path->address += instruction.size;
        path->context = instruction.next_context;
        if (is_call)
            return true;
    }
    return false;
}

static void search_from(struct path_search *search, uint64_t pointer, bool after_call)
{
    bool is_straight = search->kind <= SEARCH_TAKEN;
    g_autoptr(GHashTable) seen = search->seen = is_straight ? NULL : g_hash_table_new(NULL, NULL);
    struct exit_path *path = g_new(struct exit_path, 1);

    path->assumed = PL_ALWAYS;
    search->budget = is_straight ? STRAIGHT_BUDGET : WIDE_BUDGET;
    pl_tracker_init(&path->tracker, search->image);
    path->tracker.keeps_any_store = true;
    if (after_call)
        pl_tracker_resume(&path->tracker, pointer);
    for (go_to(path, pointer); path; path = g_queue_pop_head(&search->pending)) {
        if (follow(search, path))
            g_queue_push_tail(&search->pending, path);
        else
            g_free(path);
    }
    search->seen = NULL;
}

enum exit_found pl_rule_from_exit(struct pl_image *image, uint64_t pointer, bool after_call,
                                  enum exit_search kind, struct rule *rule)
{
    struct path_search search = {.image = image, .kind = kind, .rule = rule};

    search_from(&search, pointer, after_call);
    return search.found;
}

bool pl_rule_from_straight_exit(struct pl_image *image, uint64_t pointer, bool after_call,
                                struct rule *rule, pl_reg *returns_through)
{
    struct path_search search = {.image = image, .kind = SEARCH_STRAIGHT, .rule = rule};

    search_from(&search, pointer, after_call);
    *returns_through = after_call ? PL_NO_REG : search.returns_through;
    return search.found == FOUND_RETURN;
}
