#include "engine/image/package_index.h"

/* DW_SECT_* */
enum {
    COLUMN_INFO = 1,
    COLUMN_TYPES = 2, /* only in the GNU index */
    COLUMN_ABBREVIATIONS = 3,
    COLUMN_LOCATIONS = 5,
    COLUMN_STRING_OFFSETS = 6,
    COLUMN_RANGES = 8, /* only in DWARF 5's */
    COLUMN_COUNT,
};

bool pl_package_index_read(struct cursor index, GHashTable *units)
{
    struct cursor short_version = index;
    bool is_standard = cursor_u16(&short_version) == 5, is_gnu = cursor_u32(&index) == 2;
    uint64_t column_count = cursor_u32(&index), row_count = cursor_u32(&index);

    /* Every row is read, so the hash table of signatures is of no use. */
    cursor_take_array(&index, cursor_u32(&index), sizeof(uint64_t) + sizeof(uint32_t));
    struct cursor columns = cursor_split(&index, column_count * sizeof(uint32_t));
    for (; row_count && column_count && !index.failed; row_count--) {
        uint64_t offsets[COLUMN_COUNT] = {0};
        bool in_types = false;

        for (struct cursor rest = columns; cursor_left(&rest);) {
            uint32_t column = cursor_u32(&rest);
            offsets[column < COLUMN_COUNT ? column : 0] = cursor_u32(&index);
            in_types |= is_gnu && column == COLUMN_TYPES;
        }
        struct contributions row = {offsets[COLUMN_ABBREVIATIONS], offsets[COLUMN_LOCATIONS],
                                    offsets[COLUMN_STRING_OFFSETS],
                                    is_standard ? offsets[COLUMN_RANGES] : 0};
        g_hash_table_insert(units,
                            package_key(offsets[in_types ? COLUMN_TYPES : COLUMN_INFO], in_types),
                            g_memdup2(&row, sizeof(row)));
    }
    return !index.failed && (is_standard || is_gnu);
}
