/* Go's function table. Its bytes also serve as its inlining trees. */
#include "engine/go/table.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pl_location locations[MAX_GO_INLINING];
    struct go_function function;
    struct go_table table;
    int32_t frame_size;

    if (!pl_go_table_read(cursor_over(data, size, size % 2), &table))
        return 0;
    table.inline_trees = cursor_over(data, size, size % 2);
    pl_go_inline_trees_fit(&table);
    for (uint32_t i = 0; i < 16; i++) {
        if (!pl_go_function(&table, i, &function))
            continue;
        uint64_t address = function.entry + (function.end - function.entry) / 2;
        if (!pl_go_function_at(&table, address, &function))
            continue;
        pl_go_frame_size(&table, &function, address, &frame_size);
        for (size_t left = pl_go_locations(&table, &function, address, locations); left--;)
            g_assert(strlen(locations[left].function) < size);
    }
    return 0;
}
