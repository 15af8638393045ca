/* Which callees never return. A search that stops at the first way out keeps this cheap. */
#include "engine/flow/callees.h"

#include "engine/flow/machine.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"

enum {
    MAX_DEPTH = 12,
    MAX_SEARCHED_INSTRUCTIONS = 4096,
};

struct callees {
    struct pl_decoder *decoder;
    GHashTable *never_returns; /* by pointer */
    GHashTable *thunks;        /* pointer to register */
    unsigned depth;
};

struct search {
    struct pl_image *image;
    struct function function;
    bool is_bounded;
    GHashTable *seen;
    GArray *pending; /* pointers */
    GArray *calls;   /* the last byte of each */
};

static void *callees_new(struct pl_image *image)
{
    struct callees *callees = g_new0(struct callees, 1);

    callees->decoder = pl_decoder_new(image->arch);
    callees->never_returns = g_hash_table_new(NULL, NULL);
    callees->thunks = g_hash_table_new(NULL, NULL);
    return callees;
}

static void callees_free(void *part)
{
    struct callees *callees = part;

    pl_decoder_free(callees->decoder);
    g_hash_table_unref(callees->never_returns);
    g_hash_table_unref(callees->thunks);
    g_free(callees);
}

static struct callees *callees_of(struct pl_image *image)
{
    static const struct image_part part = {callees_new, callees_free};
    return pl_image_part(image, &part);
}

struct pl_decoder *pl_image_decoder(struct pl_image *image)
{
    return callees_of(image)->decoder;
}

bool pl_image_decode(struct pl_image *image, uint64_t address, pl_context context,
                     struct pl_instruction *instruction)
{
    struct cursor code = pl_image_code(image, address);

    if (!cursor_left(&code))
        return false;
    pl_decode(pl_image_decoder(image), code.at, cursor_left(&code), address, context, instruction);
    return true;
}

static bool is_among(const char *name, const char *const *names)
{
    size_t length = strcspn(name, "@");

    for (; *names; names++)
        if (strncmp(name, *names, length) == 0 && !(*names)[length])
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
           (g_str_has_prefix(name, "_ZSt") &&
            g_str_has_prefix(name + 4 + strspn(name + 4, "0123456789"), "__throw_"));
}

bool pl_slot_never_returns(struct pl_image *image, uint64_t slot)
{
    struct word word = pl_image_word(image, slot);

    if (word.kind == WORD_SYMBOL && word.symbol && name_never_returns(word.symbol, !word.value))
        return true;
    return word.is_constant && word.value && word.kind != WORD_INDIRECT &&
           word.kind != WORD_THREAD && pl_never_returns(image, word.value);
}

/* Where a call that is made through a register goes, judging by the instruction before it. */
static uint64_t built_target(struct pl_image *image, const struct pl_instruction pair[2],
                             unsigned last)
{
    struct flow_machine machine;
    struct flow_state state;
    struct flow_instruction first = flow_view(&pair[!last]), second = flow_view(&pair[last]);

    flow_machine_init(&machine, image);
    flow_state_init(&machine, &state);
    flow_step(&machine, &state, &first, 0);
    struct flow_value target = flow_step(&machine, &state, &second, 1);
    flow_machine_clear(&machine);
    return value_is_constant(&target) ? target.offset : 0;
}

/* Compilers put no return after a call that they know never to return, so within known bounds the
 * callee's name is enough. Without them the search would run on into the next function. */
static bool call_goes_on(struct search *search, uint64_t target)
{
    struct pl_image *image = search->image;
    uint64_t address = pl_code_address(image->arch, target);

    if (!search->is_bounded)
        return !pl_never_returns(image, target);

    const struct symbol *symbol = pl_image_code_symbol(image, address);
    return !symbol || address - symbol->address > symbol->local_entry ||
           !name_never_returns(symbol->name, false);
}

static bool is_inside(const struct search *search, uint64_t address)
{
    return !search->is_bounded || pl_function_holds(&search->function, address);
}

/* Follows straight code from a pointer, and returns whether it may return. */
static bool run_returns(struct search *search, uint64_t pointer)
{
    struct pl_image *image = search->image;
    uint64_t address = pl_code_address(image->arch, pointer);
    pl_context context = pointer & image->arch->mode_mask;
    struct pl_instruction pair[2];
    bool after_call = false;

    if (!is_inside(search, address))
        return !pl_never_returns(image, pointer);
    pair[1] = (struct pl_instruction){0};
    for (unsigned now = 0; g_hash_table_add(search->seen, GSIZE_TO_POINTER(address)); now = !now) {
        if (!is_inside(search, address) || pl_image_is_data(image, address))
            return !after_call;
        if (g_hash_table_size(search->seen) > MAX_SEARCHED_INSTRUCTIONS ||
            !pl_image_decode(image, address, context, &pair[now]))
            return true;
        address += pair[now].size;
        context = pair[now].next_context;

        const struct pl_op *transfer = pl_instruction_transfer(&pair[now]);
        after_call = transfer ? transfer->kind == PL_OP_CALL || transfer->kind == PL_OP_SYSCALL
                              : after_call && (!pair[now].op_count || !pair[now].decoded ||
                                               image->arch->link);
        if (!transfer || transfer->kind == PL_OP_SYSCALL)
            continue;
        if (transfer->kind == PL_OP_RETURN)
            return true;

        uint64_t target = pl_operand_is_fixed(transfer->a) ? (uint64_t)transfer->a.value
                                                           : built_target(image, pair, now);
        if (transfer->kind == PL_OP_BRANCH && !target)
            return true;
        if (transfer->kind == PL_OP_BRANCH)
            g_array_append_val(search->pending, target);
        if (transfer->kind == PL_OP_CALL)
            g_array_append_vals(search->calls, &(uint64_t){address - 1}, 1);
        if (transfer->condition == PL_ALWAYS &&
            (transfer->kind != PL_OP_CALL || (target && !call_goes_on(search, target))))
            return false;
    }
    return false;
}

static uint64_t take_last(GArray *array)
{
    uint64_t last = g_array_index(array, uint64_t, array->len - 1);

    g_array_set_size(array, array->len - 1);
    return last;
}

static bool code_may_return(struct pl_image *image, uint64_t pointer)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct search search = {.image = image, .seen = seen, .pending = pending, .calls = calls};

    search.is_bounded =
        pl_function_at(image, pl_code_address(image->arch, pointer), &search.function);
    g_array_append_val(pending, pointer);
    while (pending->len || calls->len) {
        uint64_t next = pending->len ? take_last(pending) : 0;
        if (!next && calls->len && (next = pl_landing_pad(image, take_last(calls))))
            next |= pointer & image->arch->mode_mask;
        if (next && run_returns(&search, next))
            return true;
    }
    return false;
}

static bool find_never_returns(struct pl_image *image, uint64_t pointer)
{
    uint64_t address = pl_code_address(image->arch, pointer);
    const struct stub *stub = pl_stub_at(image, address);

    if (stub)
        return pl_slot_never_returns(image, stub->slot);

    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->code, address);
    if (symbol && address - symbol->address <= symbol->local_entry &&
        name_never_returns(symbol->name, false))
        return true;
    return pointer && !code_may_return(image, pointer);
}

bool pl_never_returns(struct pl_image *image, uint64_t pointer)
{
    struct callees *callees = callees_of(image);
    void *key = GSIZE_TO_POINTER(pointer), *known;

    if (g_hash_table_lookup_extended(callees->never_returns, key, NULL, &known))
        return known;
    if (callees->depth == MAX_DEPTH)
        return false;
    /* A function that is met again on the way is taken to return. */
    g_hash_table_insert(callees->never_returns, key, NULL);
    callees->depth++;
    bool answer = find_never_returns(image, pointer);
    callees->depth--;
    g_hash_table_insert(callees->never_returns, key, GINT_TO_POINTER(answer));
    return answer;
}

static pl_reg find_thunk_register(struct pl_image *image, uint64_t address)
{
    struct pl_instruction instruction;
    const struct pl_op *op = instruction.ops;

    if (!pl_image_decode(image, address, 0, &instruction) || instruction.op_count == 0 ||
        instruction.op_count > 2 || op->kind != PL_OP_LOAD || op->memory.base != image->arch->sp ||
        op->memory.index || op->memory.displacement)
        return PL_NO_REG;

    pl_reg reg = op[instruction.op_count - 1].dst;
    if (reg >= PL_FLAGS || reg == image->arch->sp ||
        !pl_image_decode(image, address + instruction.size, 0, &instruction))
        return PL_NO_REG;
    op = pl_instruction_transfer(&instruction);
    return op && op->kind == PL_OP_RETURN ? reg : PL_NO_REG;
}

pl_reg pl_pc_thunk_register(struct pl_image *image, uint64_t pointer)
{
    if (image->arch->link)
        return PL_NO_REG;

    GHashTable *thunks = callees_of(image)->thunks;
    void *reg;
    if (!g_hash_table_lookup_extended(thunks, GSIZE_TO_POINTER(pointer), NULL, &reg)) {
        reg = GUINT_TO_POINTER(find_thunk_register(image, pointer));
        g_hash_table_insert(thunks, GSIZE_TO_POINTER(pointer), reg);
    }
    return GPOINTER_TO_UINT(reg);
}
