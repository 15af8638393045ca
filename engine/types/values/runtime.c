#include "engine/types/values/runtime.h"

#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"

enum {
    MAX_RESULT_ARGUMENTS = 3, /* a result may be in the registers of the first few arguments */
    NULL_PAGE_SIZE = 4096,
};

const char pl_canary_symbol[] = "__stack_chk_guard";

static uint64_t align_up(uint64_t size, uint64_t alignment)
{
    return alignment ? (size + alignment - 1) / alignment * alignment : size;
}

static void place_thread_block(struct runtime *runtime, const struct pl_image *image)
{
    const struct pl_thread_layout *layout = &image->arch->thread;
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type != PT_TLS)
            continue;
        runtime->has_thread_block = true;
        runtime->thread_block = (layout->below ? -align_up(segment.p_memsz, segment.p_align)
                                               : align_up(layout->header, segment.p_align)) -
                                layout->pointer_bias;
    }
}

static void *runtime_new(struct pl_image *image)
{
    struct runtime *runtime = g_new0(struct runtime, 1);
    const GArray *data = pl_image_symbols(image)->data;

    place_thread_block(runtime, image);

    for (unsigned i = 0; i < data->len; i++) {
        const struct symbol *symbol = &g_array_index(data, struct symbol, i);

        if (g_str_has_prefix(symbol->name, pl_canary_symbol))
            runtime->canary = symbol->address;
        else if (strcmp(symbol->name, "this_cpu_off") == 0)
            runtime->this_cpu_offset = symbol->address;
        else if (strcmp(symbol->name, "__per_cpu_offset") == 0)
            runtime->cpu_offsets = symbol->address;
    }
    runtime->global_pointer = pl_image_global_pointer(image, &runtime->global_pointer_value);
    runtime->callees = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return runtime;
}

static void runtime_free(void *part)
{
    struct runtime *runtime = part;

    g_hash_table_unref(runtime->callees);

    g_free(runtime);
}

const struct runtime *pl_runtime(struct pl_image *image)
{
    static const struct image_part part = {runtime_new, runtime_free};
    return pl_image_part(image, &part);
}

bool pl_is_absolute_address(const struct pl_image *image, uint64_t constant)
{
    constant &= pl_word_mask(image->arch);
    if (image->header.e_type != ET_EXEC || constant < NULL_PAGE_SIZE)
        return false;
    for (unsigned i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (segment->p_vaddr && constant - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* A compiler knows which registers its own functions leave alone. Whatever a caller reads after a
 * call is either one of those or a result, so no harm comes of keeping all the others. */
static uint64_t never_results(const struct pl_arch *arch)
{
    uint64_t registers = arch->arguments[0] ? ~(UINT64_C(1) << arch->result) : 0;

    for (unsigned i = 0; i < MAX_RESULT_ARGUMENTS; i++)
        registers &= ~(UINT64_C(1) << arch->arguments[i]);
    return registers;
}

static void describe_callee(struct pl_image *image, const struct flow_instruction *call,
                            struct callee *callee)
{
    uint64_t address = pl_code_address(image->arch, call->target);
    const struct symbol *symbol = call->target ? pl_image_code_symbol(image, address) : NULL;

    if (!call->target) {
        callee->name = pl_image_word(image, call->slot).symbol;
        return;
    }
    if (!symbol || address - symbol->address > symbol->local_entry)
        return;
    callee->name = symbol->name;
    callee->is_local = !strchr(symbol->name, '@');
    callee->is_static = symbol->binding == STB_LOCAL;
    if (callee->is_local && callee->is_static)
        callee->kept = never_results(image->arch);
}

/* Compilers know this of these functions, and use the result in place of their own copy. */
static bool returns_argument(const char *symbol)
{
    static const char *const names[] = {"memcpy",  "memmove", "memset",  "strcpy",
                                        "strncpy", "strcat",  "strncat", NULL};
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "@"));

    return g_strv_contains(names, name);
}

const struct callee *pl_callee(struct pl_image *image, const struct flow_instruction *call)
{
    GHashTable *callees = pl_runtime(image)->callees;
    void *key = GSIZE_TO_POINTER(call->target ?: call->slot);
    struct callee *callee = g_hash_table_lookup(callees, key);

    if (!callee) {
        callee = g_new0(struct callee, 1);
        if (key)
            describe_callee(image, call, callee);
        callee->effect = pl_call_effect(image, call->target);
        if (callee->effect->is_leaf)
            callee->kept = ~callee->effect->changed;
        callee->returns_argument = callee->name && returns_argument(callee->name);
        g_hash_table_insert(callees, key, callee);
    }
    return callee;
}
