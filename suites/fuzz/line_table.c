/* A DWARF line table. Its bytes also serve as its strings. */
#include "engine/symbolize/lines.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor bytes = cursor_over(data, size, false);
    struct line_sections sections = {bytes, bytes, bytes, 0, 2};
    bool damaged;
    struct line_table *table = pl_line_table_new(&sections, 0, "folder", &damaged);

    for (uint64_t i = 0; i < 64; i++) {
        const struct line_row *row =
            pl_line_table_row(table, 0x1000 + 8 * i, (struct line_origin){0});
        pl_line_table_path(table, row ? row->file : i);
    }
    pl_line_table_free(table);
    return 0;
}
