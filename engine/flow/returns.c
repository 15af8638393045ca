/* Whether a callee returns, and what it pops. A search that stops at the first way out keeps this
 * cheap. */
#include "engine/flow/returns.h"

#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/flow/machine.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"

enum {
    MAX_DEPTH = 12,
    MAX_SEARCHED_INSTRUCTIONS = 4096,
};

/* How a function leaves is one of these, or else the number of bytes that it pops. */
enum {
    NEVER_RETURNS = -2,
    MAY_RETURN = -1,
};

struct returns {
    GHashTable *by_pointer;
    unsigned depth;
};

struct return_search {
    struct pl_image *image;
    struct function function;
    bool is_bounded;
    GHashTable *seen;
    GArray *pending; /* pointers */
    GArray *calls;   /* the last byte of each */
};

static int way_out(struct pl_image *image, uint64_t pointer);

static void *returns_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct returns *returns = g_new0(struct returns, 1);

    returns->by_pointer = g_hash_table_new(NULL, NULL);
    return returns;
}

static void returns_free(void *part)
{
    struct returns *returns = part;

    g_hash_table_unref(returns->by_pointer);
    g_free(returns);
}

static bool is_among(const char *name, const char *const *names)
{
    size_t length = strcspn(name, "@");

    for (; *names; names++)
        if (name[0] == (*names)[0] && name[1] == (*names)[1] &&
            strncmp(name, *names, length) == 0 && !(*names)[length])
            return true;
    return false;
}

/* Programs define functions of their own by some of libc's names, so those count only as imports.
 */
static bool name_never_returns(const char *name, bool is_import)
{
    // clang-format off
    static const char *const reserved[] = {
        "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit",
        "longjmp", "_longjmp", "siglongjmp", "__longjmp", "__longjmp_chk", "____longjmp_chk",
        "__assert", "__assert_fail", "__assert_perror_fail", "__stack_chk_fail",
        "__stack_chk_fail_local", "__chk_fail", "__fortify_fail", "__libc_fatal",
        "__libc_start_main", "__pthread_unwind_next", "_Unwind_Resume", "__cxa_throw",
        "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected",
        "__cxa_call_terminate", "__cxa_end_cleanup", "__cxa_pure_virtual", "__cxa_deleted_virtual",
        "__cxa_throw_bad_array_new_length", "_ZSt9terminatev", "_ZSt10unexpectedv",
        "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
        "_ZSt21__glibcxx_assert_failPKciS0_S0_", NULL};
    static const char *const imported[] = {"err", "errx", "verr", "verrx", NULL};
    // clang-format on

    return is_among(name, reserved) || (is_import && is_among(name, imported)) ||
           (strncmp(name, "_ZSt", 4) == 0 &&
            g_str_has_prefix(name + 4 + strspn(name + 4, "0123456789"), "__throw_"));
}

static bool word_never_returns(struct word word)
{
    return word.kind == WORD_SYMBOL && word.symbol && name_never_returns(word.symbol, !word.value);
}

static int way_out_of_slot(struct pl_image *image, uint64_t slot)
{
    struct word word = pl_image_word(image, slot);

    if (word_never_returns(word))
        return NEVER_RETURNS;
    if (word.is_constant && word.value && word.kind != WORD_INDIRECT && word.kind != WORD_THREAD)
        return way_out(image, word.value);
    return MAY_RETURN;
}

uint64_t flow_built_target(struct pl_image *image, const struct pl_instruction *before,
                           const struct pl_instruction *transfer, uint64_t *slot)
{
    struct flow_instruction first = flow_view(before), second = flow_view(transfer);
    struct flow_machine machine;
    struct flow_state state;

    *slot = 0;
    if (pl_operand_is_fixed(flow_transfer(&second)->a))
        return flow_transfer(&second)->a.value;
    flow_machine_init(&machine, image);
    flow_state_init(&machine, &state);
    flow_step(&machine, &state, &first, 0);
    struct flow_value target = flow_step(&machine, &state, &second, 1);
    *slot = flow_value_slot(&machine, &target);
    flow_machine_clear(&machine);
    return value_is_constant(&target) ? target.offset : 0;
}

/* Compilers put no return after a call that they know never to return, so within known bounds the
 * callee's name is enough. Without them the search would run on into the next function. */
static bool call_goes_on(struct return_search *search, uint64_t target)
{
    struct pl_image *image = search->image;
    uint64_t address = pl_code_address(image->arch, target);

    if (!search->is_bounded)
        return !pl_never_returns(image, target);

    uint64_t slot = pl_stub_slot(image, address);
    if (slot)
        return !word_never_returns(pl_image_word(image, slot));

    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->code, address);
    return !symbol || address - symbol->address > symbol->local_entry ||
           !name_never_returns(symbol->name, false);
}

static bool is_inside(const struct return_search *search, uint64_t address)
{
    return !search->is_bounded || pl_function_holds(&search->function, address);
}

static int popped_by(const struct pl_arch *arch, const struct pl_instruction *instruction)
{
    for (const struct pl_op *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++)
        if (!arch->link && op->dst == arch->sp && op->kind == PL_OP_ADD &&
            op->b.kind == PL_OPERAND_CONSTANT && op->b.value > arch->word_size)
            return (int)op->b.value - arch->word_size;
    return 0;
}

/* Follows straight code from a pointer, and says how it leaves the function, if it does. */
static int follow(struct return_search *search, uint64_t pointer)
{
    struct pl_image *image = search->image;
    uint64_t address = pl_code_address(image->arch, pointer), slot;
    pl_context context = pointer & image->arch->mode_mask;
    struct pl_instruction pair[2];
    bool after_call = false;

    if (!is_inside(search, address))
        return way_out(image, pointer);
    pair[1] = (struct pl_instruction){0};
    for (unsigned now = 0; g_hash_table_add(search->seen, GSIZE_TO_POINTER(address)); now = !now) {
        if (!is_inside(search, address) || pl_image_is_data(image, address))
            return after_call ? NEVER_RETURNS : MAY_RETURN;
        if (g_hash_table_size(search->seen) > MAX_SEARCHED_INSTRUCTIONS ||
            !pl_image_decode(image, address, context, &pair[now]))
            return MAY_RETURN;
        pl_expose_jump(image, &pair[now]);
        address += pair[now].size;
        context = pair[now].next_context;

        const struct pl_op *transfer = pl_instruction_transfer(&pair[now]);
        after_call = transfer ? transfer->kind == PL_OP_CALL || transfer->kind == PL_OP_SYSCALL
                              : after_call && (!pair[now].op_count || !pair[now].decoded ||
                                               image->arch->link);
        if (!transfer || transfer->kind == PL_OP_SYSCALL)
            continue;
        if (transfer->kind == PL_OP_RETURN)
            return replaces_return_address(image->arch, pair[!now].ops, pair[!now].op_count)
                       ? MAY_RETURN
                       : popped_by(image->arch, &pair[now]);

        uint64_t target = flow_built_target(image, &pair[!now], &pair[now], &slot);
        if (transfer->kind == PL_OP_BRANCH && !target)
            return MAY_RETURN;
        if (transfer->kind == PL_OP_BRANCH)
            g_array_append_val(search->pending, target);
        if (transfer->kind == PL_OP_CALL)
            g_array_append_vals(search->calls, &(uint64_t){address - 1}, 1);
        if (transfer->condition == PL_ALWAYS &&
            (transfer->kind != PL_OP_CALL || (target && !call_goes_on(search, target))))
            return NEVER_RETURNS;
    }
    return NEVER_RETURNS;
}

static uint64_t take_last(GArray *array)
{
    uint64_t last = g_array_index(array, uint64_t, array->len - 1);

    g_array_set_size(array, array->len - 1);
    return last;
}

static int search_code(struct pl_image *image, uint64_t pointer)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct return_search search = {
        .image = image, .seen = seen, .pending = pending, .calls = calls};
    int found = NEVER_RETURNS;

    search.is_bounded =
        pl_function_at(image, pl_code_address(image->arch, pointer), &search.function);
    g_array_append_val(pending, pointer);
    /* Only where arguments are on the stack is it worth looking on for a real return. */
    while (found < (image->arch->arguments[0] ? MAY_RETURN : 0) && (pending->len || calls->len)) {
        uint64_t next = pending->len ? take_last(pending) : 0;
        if (!next && calls->len && (next = pl_landing_pad(image, take_last(calls))))
            next |= pointer & image->arch->mode_mask;
        int way = next ? follow(&search, next) : NEVER_RETURNS;
        found = MAX(found, way);
    }
    return found;
}

static int find_way_out(struct pl_image *image, uint64_t pointer)
{
    uint64_t address = pl_code_address(image->arch, pointer);
    uint64_t slot = pl_stub_slot(image, address);

    if (slot)
        return way_out_of_slot(image, slot);

    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->code, address);
    if (symbol && address - symbol->address <= symbol->local_entry &&
        name_never_returns(symbol->name, false))
        return NEVER_RETURNS;
    return pointer ? search_code(image, pointer) : MAY_RETURN;
}

static int way_out(struct pl_image *image, uint64_t pointer)
{
    static const struct image_part part = {returns_new, returns_free};
    struct returns *returns = pl_image_part(image, &part);
    void *key = GSIZE_TO_POINTER(pointer), *known;

    if (g_hash_table_lookup_extended(returns->by_pointer, key, NULL, &known))
        return GPOINTER_TO_INT(known);
    if (returns->depth == MAX_DEPTH)
        return MAY_RETURN;
    /* A function that is met again on the way is taken to return. */
    g_hash_table_insert(returns->by_pointer, key, GINT_TO_POINTER(MAY_RETURN));
    returns->depth++;
    int answer = find_way_out(image, pointer);
    returns->depth--;
    g_hash_table_insert(returns->by_pointer, key, GINT_TO_POINTER(answer));
    return answer;
}

bool pl_never_returns(struct pl_image *image, uint64_t pointer)
{
    return way_out(image, pointer) == NEVER_RETURNS;
}

bool pl_slot_never_returns(struct pl_image *image, uint64_t slot)
{
    return way_out_of_slot(image, slot) == NEVER_RETURNS;
}

bool flow_bytes_popped(struct pl_image *image, uint64_t pointer, int32_t *popped)
{
    int way = way_out(image, pointer);

    *popped = MAX(way, 0);
    return way != MAY_RETURN;
}
