/* A package's index, abbreviations and units. The input starts with the sizes of the first two. */
#include "engine/image/package_index.h"
#include "engine/image/unsplit.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, false);
    size_t index_size = cursor_u16(&input), abbreviations_size = cursor_u16(&input);
    struct cursor index = cursor_split(&input, index_size);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_auto(Bytes) info = bytes_new(false, 0), types = bytes_new(false, 0);
    g_auto(Bytes) abbreviations = bytes_new(false, 0);
    struct unsplitting units = {.info = info,
                                .types = types,
                                .old_abbreviations = cursor_split(&input, abbreviations_size),
                                .index = pl_package_index_read(index, rows) ? rows : NULL,
                                .abbreviations = abbreviations};

    bytes_append(&info, input.at, cursor_left(&input));
    bytes_append(&types, input.at, size % 2 ? cursor_left(&input) : 0);
    pl_unsplit(&units);
    return 0;
}
