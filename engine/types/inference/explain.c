/* Words the steps by which one instruction got its type. */
#include "engine/types/inference/answers.h"
#include "engine/types/values/series.h"

#include <inttypes.h>

enum {
    MAX_SHOWN_DEPTH = 3,
    MAX_SHOWN_INPUTS = 4,
};

static void append_offset(GString *out, int64_t offset)
{
    g_string_append_printf(out, " %c0x%" PRIx64, offset < 0 ? '-' : '+',
                           offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
}

static void append_value(GString *out, struct type_analysis *analysis, struct value value,
                         unsigned depth);

static void append_join(GString *out, struct type_analysis *analysis, uint32_t index,
                        unsigned depth)
{
    const struct origin *origin = origin_of(analysis->dataflow, index);

    g_string_append_printf(out, "a choice at 0x%" PRIx64,
                           instruction_address(analysis->dataflow, origin->instruction));
    pl_origin_inputs(analysis->dataflow, index);
    for (uint32_t i = 0; !depth && i < MIN(origin->input_count, MAX_SHOWN_INPUTS); i++) {
        g_string_append(out, i ? " or " : " of (");
        append_value(out, analysis, pl_origin_inputs(analysis->dataflow, index)[i].value,
                     depth + 1);
    }
    if (!depth && origin->input_count)
        g_string_append(out, origin->input_count > MAX_SHOWN_INPUTS ? " or others)" : ")");
}

static void append_value(GString *out, struct type_analysis *analysis, struct value value,
                         unsigned depth)
{
    static const char *const words[] = {
        [ORIGIN_NOTHING] = "something unknown",
        [ORIGIN_NUMBER] = "zero",
        [ORIGIN_IMAGE] = "the image",
        [ORIGIN_FRAME] = "the stack pointer on entry",
        [ORIGIN_THREAD] = "the thread pointer",
        [ORIGIN_BLOCK] = "the thread-local block",
        [ORIGIN_CPU] = "the per-cpu base",
        [ORIGIN_CANARY] = "the canary",
        [ORIGIN_LOAD] = "the word loaded",
        [ORIGIN_RESULT] = "the result of the call",
        [ORIGIN_MASKED] = "the value masked",
        [ORIGIN_CHANGED] = "what a call left in the frame",
        [ORIGIN_JOIN] = NULL,
    };
    const struct origin *origin = origin_of(analysis->dataflow, value.origin);

    if (origin->kind < FIXED_ORIGINS) {
        g_string_append(out, words[origin->kind]);
    } else if (origin->kind == ORIGIN_ENTRY) {
        g_string_append_printf(out, "%s on entry", analysis->arch->registers[origin->place].name);
    } else if (origin->kind == ORIGIN_STACKED) {
        g_string_append(out, "an argument on the stack");
    } else if (origin->kind == ORIGIN_IMPORT) {
        g_string_append_printf(out, "the address of %s", origin->symbol ?: "an import");
    } else if (origin->kind >= ORIGIN_CHOICE) {
        append_join(out, analysis, value.origin, depth);
    } else if (origin->kind == ORIGIN_SCALED) {
        g_string_append_printf(out, "an index * %" PRId64, origin->factor);
    } else if (origin->kind == ORIGIN_SUM && depth < MAX_SHOWN_DEPTH) {
        append_value(g_string_append_c(out, '('), analysis, origin->a, depth + 1);
        g_string_append(out, origin->factor < 0 ? " - " : " + ");
        append_value(out, analysis, origin->b, depth + 1);
        g_string_append_c(out, ')');
    } else {
        g_string_append_printf(out, "%s at 0x%" PRIx64, words[origin->kind] ?: "the value",
                               instruction_address(analysis->dataflow, origin->instruction));
    }
    if (value.offset)
        append_offset(out, value.offset);
}

static void append_candidate(GString *out, const struct referent *candidate)
{
    static const char *const strengths[] = {
        [STRENGTH_ELSEWHERE] = "on another path",     [STRENGTH_LATER] = "later on every path",
        [STRENGTH_EARLIER] = "earlier on every path", [STRENGTH_DEFINED] = "by its origin",
        [STRENGTH_NAMED] = "earlier on every path",   [STRENGTH_LIVE] = "live here",
    };
    const char *name = referent_name(candidate);

    g_string_append_printf(out, "  candidate: %s", pl_type_name(candidate->type));
    append_offset(out, candidate->offset);
    if (candidate->indexing.stride)
        g_string_append_printf(out, " in steps of %" PRIu64, candidate->indexing.stride);
    g_string_append_printf(out, ", via %s", pl_type_source_name(candidate->source));
    if (name)
        g_string_append_printf(out, " %s", name);
    if (candidate->source != PL_SOURCE_CONTAINER)
        g_string_append_printf(out, ", %s", strengths[candidate->strength]);
    if (candidate->reason)
        g_string_append_printf(out, "; rejected: %s", pl_type_reason_name(candidate->reason));
    g_string_append_c(out, '\n');
}

static void append_effect(GString *out, struct type_analysis *analysis, const struct effect *effect)
{
    struct candidates considered;

    g_string_append_printf(out, "%s of %u bytes at ",
                           effect->op->kind == PL_OP_LOAD ? "load" : "store",
                           effect->op->memory.size);
    append_value(out, analysis, effect->address, 0);
    g_string_append_c(out, '\n');
    pl_answer_access(analysis, effect, &considered);
    for (unsigned i = 0; i < considered.count; i++)
        append_candidate(out, &considered.items[i]);
}

char *pl_image_explain_accesses(struct pl_image *image, uint64_t address)
{
    GString *out = g_string_new(NULL);
    enum pl_type_reason reason;
    struct function function;
    struct type_analysis *analysis =
        image->arch && pl_function_at(image, address, &function)
            ? pl_analysis_new(image, &function, pl_graph_new(image, &function, GRAPH_ANNOTATED), 0,
                              &reason)
            : NULL;
    const struct flow_instruction *instruction =
        analysis ? pl_graph_instruction_at(analysis->graph, address) : NULL;

    if (instruction)
        g_string_append_printf(out, "instruction: %s\n", instruction->text);
    for (unsigned i = 0; instruction && i < analysis->dataflow->effects->len; i++) {
        const struct effect *effect = &g_array_index(analysis->dataflow->effects, struct effect, i);

        if (effect_is_access(effect) &&
            &analysis->graph->instructions[effect->instruction] == instruction)
            append_effect(out, analysis, effect);
    }
    pl_analysis_free(analysis);
    return g_string_free(out, FALSE);
}
