/* An annotation as one line of JSON. */
#include "harness/views/annotate/annotation.h"

static json_t *json_cost(struct cost cost, struct cost whole)
{
    return with_memory_json(json_pack("{sI sI sf}", "samples", (json_int_t)cost.samples, "period",
                                      (json_int_t)cost.period, "percent",
                                      cost_percent(cost, whole)),
                            &cost.memory);
}

static json_t *json_events(const struct annotation *self, const struct cost *costs, bool is_whole)
{
    json_t *events = json_array();

    for (unsigned i = 0; i < self->event_count; i++) {
        const struct profiled_event *event = annotation_event(self, i);
        json_t *entry = json_pack("{so}", "event", json_text(event->event->name));

        json_object_update_new(entry,
                               json_cost(costs[i], is_whole ? event->total : self->whole[i]));
        if (is_whole && event->is_corrected)
            json_object_set_new(entry, "skid_corrected", json_true());
        json_array_append_new(events, entry);
    }
    return events;
}

static json_t *with_costs(const struct annotation *self, const struct cost *costs, json_t *object)
{
    struct cost sum = annotation_sum(self, costs);

    json_object_set_new_nocheck(object, "samples", json_integer((json_int_t)sum.samples));
    json_object_set_new_nocheck(object, "period", json_integer((json_int_t)sum.period));
    if (self->event_count)
        json_object_set_new_nocheck(object, "percent",
                                    json_real(cost_percent(costs[0], *self->whole)));
    if (self->event_count > 1)
        json_object_set_new_nocheck(object, "events", json_events(self, costs, false));
    return with_memory_json(object, &sum.memory);
}

static void add_source(json_t *object, const struct pl_place *place)
{
    json_object_set_new_nocheck(object, "file", json_text(place->locations[0].file));
    json_object_set_new_nocheck(object, "line", json_known(place->locations[0].line));
    if (place->count == 1)
        return;

    json_t *inlined = json_array();
    for (size_t i = 0; i + 1 < place->count; i++)
        json_array_append_new(inlined, json_text(place->locations[i].function));
    json_object_set_new_nocheck(object, "inlined", inlined);
}

static json_t *json_instruction(const struct annotation *self, size_t index)
{
    const struct pl_listed_instruction *instruction = &self->listing->instructions[index];
    json_t *object =
        json_pack("{so sI si so si si}", "address", json_address(instruction->address), "offset",
                  (json_int_t)annotation_offset(self, instruction->address), "size",
                  instruction->size, "text", json_text(instruction->text), "jump_sources",
                  instruction->jump_sources, "table_sources", instruction->table_sources);

    with_costs(self, costs_of_instruction(self, index), object);
    if (instruction->part)
        json_object_set_new_nocheck(object, "part", json_text(instruction->part));
    if (instruction->target)
        json_object_set_new_nocheck(object, instruction->is_call ? "callee" : "target",
                                    json_address(instruction->target));
    if (instruction->is_call && !instruction->target)
        json_object_set_new_nocheck(object, "callee", json_null());
    if (!self->options->no_source)
        add_source(object, pl_image_symbolize(self->subject->image, instruction->address));
    for (const struct remark *remark = remarks; remark->key; remark++) {
        json_t *value = remark->make(self, instruction);
        if (value)
            json_object_set_new_nocheck(object, remark->key, value);
    }
    return object;
}

static json_t *json_block_address(const struct pl_listing *listing, size_t index)
{
    return json_address(listing->instructions[listing->blocks[index].first].address);
}

static json_t *json_block(const struct annotation *self, size_t index)
{
    const struct pl_listed_block *block = &self->listing->blocks[index];
    json_t *successors = json_array();

    for (size_t i = 0; i < block->successor_count; i++)
        json_array_append_new(
            successors, json_pack("{so ss}", "address",
                                  json_block_address(self->listing, block->successors[i].block),
                                  "kind", block->successors[i].kind));
    return with_costs(self, costs_of_block(self, index),
                      json_pack("{so si sb ss? so}", "address",
                                json_block_address(self->listing, index), "instructions",
                                block->count, "reachable", block->reachable, "exit", block->exit,
                                "successors", successors));
}

static json_t *json_line(const struct annotation *self, size_t index)
{
    const struct total *total = self->lines->pdata[index];

    return with_costs(self, total->costs,
                      json_pack("{so so so}", "file", json_text(total->location.file), "line",
                                json_known(total->location.line), "function",
                                json_text(total->location.function)));
}

static json_t *json_inline(const struct annotation *self, size_t index)
{
    const struct total *total = self->inlines->pdata[index];

    return with_costs(self, total->costs,
                      json_pack("{so}", "function", json_text(total->location.function)));
}

/* Items are written one at a time, as a large function's would take much memory as a tree. */
static void append_list(GString *out, const struct annotation *self, const char *key, size_t count,
                        json_t *(*item)(const struct annotation *self, size_t index))
{
    g_string_append_printf(out, ", \"%s\": [", key);
    for (size_t i = 0; i < count; i++)
        append_json(g_string_append(out, i ? ", " : ""), item(self, i));
    g_string_append_c(out, ']');
}

static GString *json_text_of(const struct annotation *self)
{
    const struct subject *subject = self->subject;
    g_autofree char *name = readable_symbol(subject->function.symbol);
    GString *out = g_string_new(NULL);
    struct cost sum = annotation_sum(self, self->whole);

    append_json(
        out, with_memory_json(json_pack("{so so so so sI sI so}", "function", json_text(name),
                                        "symbol", json_text(subject->function.symbol), "address",
                                        json_address(subject->function.address), "dso",
                                        json_text(subject->dso), "samples", (json_int_t)sum.samples,
                                        "period", (json_int_t)sum.period, "events",
                                        json_events(self, self->whole, true)),
                              &sum.memory));
    g_string_truncate(out, out->len - 1);
    append_list(out, self, "instructions", self->listing->instruction_count, json_instruction);
    append_list(out, self, "blocks", self->listing->block_count, json_block);
    append_list(out, self, "lines", self->lines->len, json_line);
    append_list(out, self, "inlines", self->inlines->len, json_inline);
    return g_string_append(out, "}\n");
}

void print_annotation_json(const struct annotation *self)
{
    g_autoptr(GString) out = json_text_of(self);
    fwrite(out->str, 1, out->len, stdout);
}

json_t *annotation_json(const struct annotation *self)
{
    g_autoptr(GString) out = json_text_of(self);
    json_t *function = json_loadb(out->str, out->len, 0, NULL);
    const json_t *instructions = json_object_get(function, "instructions");

    for (size_t i = 0; !self->options->no_source && i < json_array_size(instructions); i++) {
        const struct pl_location *location =
            pl_image_symbolize(self->subject->image, self->listing->instructions[i].address)
                ->locations;
        if (location->file)
            json_object_set_new(
                json_array_get(instructions, i), "source",
                json_text(source_line(self->options->sources, location->file, location->line)));
    }
    return function;
}
