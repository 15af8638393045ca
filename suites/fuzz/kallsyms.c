/* A list of kernel symbols, and the images that are made of it. */
#include "engine/kernel/kallsyms.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pl_error error;
    struct kallsyms *list = pl_kallsyms_open(fuzz_file(data, size), &error);

    for (int is_module = 0; list && is_module <= 1; is_module++) {
        uint64_t start = pl_kallsyms_address(list, "_text");
        struct pl_image *image =
            pl_kallsyms_image(list, is_module ? "[m]" : NULL, start, UINT64_MAX, "image");
        if (image)
            g_assert(pl_image_symbolize(image, 16)->count == 1);
        pl_image_close(image);
    }
    pl_kallsyms_close(list);
    return 0;
}
