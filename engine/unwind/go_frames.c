/* Go's calling convention is the same on every architecture: a call keeps no register, and where
 * calls link, a function that has a frame keeps its return address at the bottom of it. */
#include "engine/unwind/go_frames.h"

#include "arch/unwinding.h"
#include "engine/flow/code.h"
#include "engine/image/go_table.h"
#include "engine/unwind/frame_analysis.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/from_exit.h"

enum {
    MAX_FOLLOWED = 4096 /* bytes; only short functions in assembly switch stacks */
};

/* What a path from a function's entry has done to the frame, as a bit in a set of such paths. */
enum {
    FRAME_INTACT = 1,
    LINK_LOST = 2, /* it has made a call, and has not loaded the link register since */
    SP_MOVED = 4,  /* it has set the stack pointer in a way that the table does not count */
    SP_COPIED = 8, /* the same, but a register that C code keeps has the value from before */
};

/* The table can be wrong after a return in the middle of a function in assembly. So a path has its
 * own frame size, which changes as the table's does from one instruction to the next. */
struct go_path {
    uint64_t address;
    unsigned state;
    int32_t frame_size; /* above the stack pointer, or in state SP_COPIED above its copy */
    pl_reg copy;        /* of the stack pointer; PL_NO_REG if there is none */
};

struct search {
    struct pl_image *image;
    const struct go_table *table;
    const struct go_function *function;
    uint64_t wanted;
    struct go_path found;         /* the last path to reach that address */
    uint8_t states[MAX_FOLLOWED]; /* of the paths that reach each byte */
};

static bool is_named(const struct go_function *function, const char *name)
{
    return strcmp(function->name, name) == 0;
}

static bool changes(const struct pl_instruction *instruction, pl_reg reg)
{
    for (const struct pl_op *op = instruction->ops;
         reg && op < instruction->ops + instruction->op_count; op++)
        if (op->dst == reg)
            return op->kind != PL_OP_COPY || op->a.kind != PL_OPERAND_REGISTER || op->a.reg != reg;
    return false;
}

/* The register that an instruction copies whole from another, or PL_NO_REG. */
static pl_reg copied_from(const struct pl_instruction *instruction, pl_reg source)
{
    const struct pl_op *op = instruction->ops;
    bool is_copy = instruction->op_count == 1 && op->condition == PL_ALWAYS &&
                   (op->kind == PL_OP_COPY ||
                    (op->kind == PL_OP_ADD && op->b.kind == PL_OPERAND_CONSTANT && !op->b.value));

    return is_copy && op->a.kind == PL_OPERAND_REGISTER && op->a.reg == source ? op->dst
                                                                               : PL_NO_REG;
}

/* counted is how much the table says that the instruction grows the frame. */
static void move_sp(const struct pl_arch *arch, const struct pl_instruction *instruction,
                    int64_t counted, struct go_path *path)
{
    if (path->state == SP_COPIED && copied_from(instruction, path->copy) == arch->sp) {
        path->state = LINK_LOST;
    } else if (path->state < SP_MOVED && counted) {
        path->frame_size = (int32_t)(path->frame_size + counted);
        path->copy = PL_NO_REG;
    } else if (path->state < SP_MOVED) {
        path->state = path->copy ? SP_COPIED : SP_MOVED;
    }
}

static void step(const struct search *search, const struct pl_instruction *instruction,
                 struct go_path *path)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);
    const struct pl_arch *arch = search->image->arch;
    pl_reg copy = copied_from(instruction, arch->sp);
    int32_t before, after;

    pl_go_frame_size(search->table, search->function, path->address, &before);
    path->address += instruction->size;
    pl_go_frame_size(search->table, search->function, path->address, &after);
    if (!transfer && changes(instruction, arch->sp))
        move_sp(arch, instruction, (int64_t)after - before, path);
    if (changes(instruction, path->copy)) {
        path->copy = PL_NO_REG;
        path->state = path->state == SP_COPIED ? SP_MOVED : path->state;
    }
    if (copy && copy != arch->sp && arch->registers[copy].role == PL_ROLE_PRESERVED &&
        path->state < SP_MOVED && !path->copy)
        path->copy = copy;
    /* A new thread gets its stack from the system call itself. */
    if (transfer && transfer->kind == PL_OP_SYSCALL && is_named(search->function, "runtime.clone"))
        path->state = SP_MOVED;
    if (path->state < SP_MOVED && changes(instruction, arch->link))
        path->state = transfer ? LINK_LOST : FRAME_INTACT;
}

static void follow(struct search *search, struct go_path path)
{
    uint64_t entry = search->function->entry;
    uint64_t size = MIN(search->function->end - entry, MAX_FOLLOWED);
    struct pl_instruction instruction;

    while (path.address - entry < size && !(search->states[path.address - entry] & path.state) &&
           pl_image_decode(search->image, path.address, 0, &instruction)) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);

        for (uint64_t at = path.address - entry, i = 0; i < instruction.size && at + i < size; i++)
            search->states[at + i] |= path.state;
        if (search->wanted - path.address < instruction.size)
            search->found = path;
        step(search, &instruction, &path);
        if (!transfer || transfer->kind == PL_OP_CALL || transfer->kind == PL_OP_SYSCALL)
            continue;

        struct go_path taken = path;
        taken.address = transfer->kind == PL_OP_BRANCH && pl_operand_is_fixed(transfer->a)
                            ? (uint64_t)transfer->a.value
                            : search->function->end;
        if (transfer->condition == PL_ALWAYS)
            path = taken;
        else
            follow(search, taken);
    }
}

/* Fails where the stack may have been switched. A path that has lost the link register joins an
 * intact one only after a call that never returns. */
static bool find_frame(struct pl_image *image, const struct go_table *table,
                       const struct go_function *function, uint64_t address, bool is_return_address,
                       struct recipe *frame)
{
    *frame = (struct recipe){.kind = RECIPE_SUM, .base = image->arch->sp};
    if (!function->writes_sp && !is_named(function, "runtime.clone"))
        return pl_go_frame_size(table, function, address, &frame->offset);

    struct search search = {
        .image = image, .table = table, .function = function, .wanted = address};
    follow(&search, (struct go_path){.address = function->entry, .state = FRAME_INTACT});

    unsigned states =
        address - function->entry < MAX_FOLLOWED ? search.states[address - function->entry] : 0;
    frame->offset = search.found.frame_size;
    if (states == SP_COPIED)
        frame->base = search.found.copy;
    else if (!states || states >= SP_MOVED)
        return false;
    return frame->offset > 0 || (!frame->offset && (!image->arch->link ||
                                                    (states & FRAME_INTACT && !is_return_address)));
}

/* Go's own traces also end at mstart, but that has a caller. In clone, only the new thread calls.
 */
static bool is_outermost(const struct go_function *function, bool is_return_address)
{
    if (is_named(function, "runtime.clone"))
        return is_return_address;
    return (function->is_outermost && !is_named(function, "runtime.mstart")) ||
           (g_str_has_prefix(function->name, "_rt0_") && !strstr(function->name, "_lib"));
}

/* The signal handler makes it look as if the interrupted instruction had called one of these. */
static bool is_injected(const struct go_function *function)
{
    return is_named(function, "runtime.asyncPreempt") || is_named(function, "runtime.sigpanic") ||
           is_named(function, "runtime.sigpanic0") || is_named(function, "runtime.debugCallV2");
}

static bool is_morestack(const struct go_function *function)
{
    return is_named(function, "runtime.morestack") ||
           is_named(function, "runtime.morestack_noctxt");
}

static void describe_frame(const struct pl_arch *arch, const struct go_function *function,
                           struct rule *rule)
{
    int32_t size = rule->frame.offset;
    const struct pl_go_convention *go = &arch->unwinding->go;
    bool links_aside = !size && is_morestack(function);

    rule->lost = UINT64_MAX;
    if (!arch->link) {
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, 0);
        rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, arch->word_size);
        return;
    }
    if (size)
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, -size);
    else
        rule_add(rule, arch->pc, RECIPE_SUM, links_aside ? go->morestack_link : arch->link, 0);

    /* To inject a call, the handler first saves the link register in a frame of its own. */
    rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS,
             rule->is_signal_frame ? go->smallest_frame : 0);
    if (rule->is_signal_frame)
        rule_add(rule, arch->link, RECIPE_LOAD, FRAME_ADDRESS, 0);
    else if (links_aside)
        rule_add(rule, arch->link, RECIPE_SUM, go->caller_link, 0);
}

static bool follow_entry(struct pl_image *image, const struct go_function *function,
                         uint64_t address, bool is_return_address, struct rule *found)
{
    struct frame_tracker state;

    return pl_state_from(image, function->entry, 0, address, is_return_address, &state) &&
           pl_rule_from_state(&state, found);
}

/* A rule from the code takes the table's place if it stays on this stack. */
static void adopt(const struct pl_arch *arch, const struct rule *found, struct rule *rule)
{
    if (found->frame.base != arch->sp)
        return;
    *rule = *found;
    rule->lost = UINT64_MAX;
}

/*
 * A function that may switch stacks does not always: asmcgocall only aligns the stack if it is on
 * the system's already. Nor is anything amiss once it has switched back. In both cases its code
 * shows a caller on this stack, and that takes the place of the rule.
 */
static void follow_code(struct pl_image *image, const struct go_function *function,
                        uint64_t address, bool is_return_address, struct rule *rule)
{
    struct rule found;

    if (is_injected(function) || is_named(function, "runtime.clone"))
        return;
    if (pl_rule_from_straight_exit(image, address + is_return_address, is_return_address, &found,
                                   &(pl_reg){0}) ||
        follow_entry(image, function, address, is_return_address, &found))
        adopt(image->arch, &found, rule);
}

bool pl_go_rule(struct pl_image *image, uint64_t address, bool is_return_address, struct rule *rule)
{
    const struct go_table *table = pl_image_go_table(image);
    struct go_function function;

    if (!table || !pl_go_function_at(table, address, &function) || !function.frame_map)
        return false;
    /* The signal handler has a stack of its own, and may be rewriting the interrupted context. */
    *rule = (struct rule){.via = PL_VIA_GO,
                          .is_outermost = true,
                          .is_stack_switch = is_named(&function, "runtime.sigtramp")};
    if (rule->is_stack_switch || is_outermost(&function, is_return_address))
        return true;
    if (!find_frame(image, table, &function, address, is_return_address, &rule->frame)) {
        rule->is_stack_switch = true;
        follow_code(image, &function, address, is_return_address, rule);
        return true;
    }
    rule->is_outermost = false;
    rule->is_signal_frame = is_injected(&function);
    describe_frame(image->arch, &function, rule);

    /* Assembly may put more below its return address, or keep it wherever C might. */
    struct rule found;
    if (function.is_assembly && image->arch->link && !rule->is_signal_frame &&
        !is_morestack(&function) && rule->frame.base == image->arch->sp &&
        follow_entry(image, &function, address, is_return_address, &found))
        adopt(image->arch, &found, rule);
    return true;
}
