#include "arch/repeats.h"

#include <glib.h>

enum {
    MAX_REPEATS = 1 << 15,
    MAX_REPEAT_SIZE = 8,
    /* The low bits of the pc that an instruction may ignore, as in an address of a page. */
    PAGE_BITS = 12,
    PREFIX_BITS = 12,
};

struct repeat {
    uint64_t bytes;
    pl_context context;
    uint8_t size;
    /* The rest is no part of the key. */
    uint8_t op_count;
    bool is_confirmed; /* it came out the same at two addresses */
    pl_context next_context;
    uint64_t address;
    char *text; /* after the operations */
    struct pl_op ops[];
};

struct repeats {
    GHashTable *known;
    /* An instruction's size is not known before it is decoded. This has a bit for each size that
     * has been seen to start with bytes of that hash. */
    uint8_t sizes[1 << PREFIX_BITS];
};

static guint mix(uint64_t bits)
{
    return bits * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static guint repeat_hash(const void *key)
{
    const struct repeat *repeat = key;
    return mix(repeat->bytes) + repeat->context;
}

static gboolean repeat_equal(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;
    return a->bytes == b->bytes && a->size == b->size && a->context == b->context;
}

struct repeats *repeats_new(void)
{
    struct repeats *repeats = g_new0(struct repeats, 1);

    repeats->known = g_hash_table_new_full(repeat_hash, repeat_equal, g_free, NULL);
    return repeats;
}

void repeats_free(struct repeats *repeats)
{
    g_hash_table_unref(repeats->known);
    g_free(repeats);
}

static uint64_t first_bytes(const uint8_t *code, unsigned count)
{
    uint64_t bytes = 0;

    for (unsigned i = 0; i < count; i++)
        bytes |= (uint64_t)code[i] << 8 * i;
    return bytes;
}

static unsigned prefix_of(const uint8_t *code, unsigned size)
{
    return mix(first_bytes(code, MIN(size, 3))) >> (32 - PREFIX_BITS);
}

static struct repeat *find(const struct repeats *repeats, const uint8_t *code, unsigned size,
                           pl_context context)
{
    struct repeat key = {.bytes = first_bytes(code, size), .size = size, .context = context};
    return g_hash_table_lookup(repeats->known, &key);
}

bool repeats_recall(const struct repeats *repeats, const uint8_t *code, size_t size,
                    pl_context context, struct pl_instruction *instruction)
{
    for (unsigned tried = 1, sizes = 0; tried <= MIN(size, MAX_REPEAT_SIZE); tried++) {
        if (tried <= 3)
            sizes = repeats->sizes[prefix_of(code, tried)];

        const struct repeat *repeat =
            sizes >> (tried - 1) & 1 ? find(repeats, code, tried, context) : NULL;
        if (!repeat || !repeat->is_confirmed)
            continue;
        instruction->size = repeat->size;
        instruction->decoded = true;
        instruction->next_context = repeat->next_context;
        instruction->op_count = repeat->op_count;
        memcpy(instruction->ops, repeat->ops, repeat->op_count * sizeof(struct pl_op));
        g_stpcpy(instruction->text, repeat->text);
        return true;
    }
    return false;
}

static bool uses_pc(const struct pl_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];

        if (op->a.kind == PL_OPERAND_ADDRESS || op->b.kind == PL_OPERAND_ADDRESS ||
            op->memory.pc_relative)
            return true;
    }
    return false;
}

static void add(struct repeats *repeats, const uint8_t *code, pl_context context,
                const struct pl_instruction *instruction)
{
    size_t ops_size = instruction->op_count * sizeof(struct pl_op);
    struct repeat *repeat = g_malloc(sizeof(*repeat) + ops_size + strlen(instruction->text) + 1);

    *repeat = (struct repeat){.bytes = first_bytes(code, instruction->size),
                              .context = context,
                              .size = instruction->size,
                              .op_count = instruction->op_count,
                              .next_context = instruction->next_context,
                              .address = instruction->address,
                              .text = (char *)repeat->ops + ops_size};
    memcpy(repeat->ops, instruction->ops, ops_size);
    g_stpcpy(repeat->text, instruction->text);
    g_hash_table_add(repeats->known, repeat);
}

/* The text may show an address that no operation has, as that of a prefetch does. */
static bool is_same(const struct repeat *repeat, const struct pl_instruction *instruction)
{
    bool same =
        repeat->op_count == instruction->op_count && strcmp(repeat->text, instruction->text) == 0;

    for (unsigned i = 0; same && i < repeat->op_count; i++)
        same = pl_op_equal(&repeat->ops[i], &instruction->ops[i]);
    return same;
}

void repeats_note(struct repeats *repeats, const uint8_t *code, pl_context context,
                  const struct pl_instruction *instruction)
{
    unsigned size = instruction->size;

    if (size > MAX_REPEAT_SIZE || !instruction->decoded || uses_pc(instruction))
        return;

    struct repeat *repeat = find(repeats, code, size, context);
    if (!repeat && g_hash_table_size(repeats->known) < MAX_REPEATS) {
        add(repeats, code, context, instruction);
    } else if (repeat && (repeat->address ^ instruction->address) >> PAGE_BITS &&
               is_same(repeat, instruction)) {
        repeat->is_confirmed = true;
        repeats->sizes[prefix_of(code, size)] |= 1 << (size - 1);
    }
}
