/* The XRay map of an ELF file. */
#include "engine/plumbline.h"
#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pl_error error;
    struct pl_image *image = pl_image_open(fuzz_file(data, size), NULL, &error);
    const struct pl_xray_map *map = image ? pl_image_xray(image, &error) : NULL;

    for (size_t i = 0; map && i < map->count; i++)
        for (size_t j = 0; j < map->functions[i].sled_count; j++)
            g_assert(pl_image_sled_at(image, map->functions[i].sleds[j].address));
    pl_image_close(image);
    return 0;
}
