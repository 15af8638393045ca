/* A jitdump file, and the images that are made of its code. */
#include "engine/jit/dump.h"
#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
    struct pl_error error;
    struct jit_dump *dump = pl_jit_dump_read("input", contents, &error);

    if (!dump)
        return 0;
    for (unsigned i = 0; i < dump->codes->len; i++) {
        struct jit_code *code = dump->codes->pdata[i];
        struct pl_image *image = code->dso.make_image(code);
        pl_image_symbolize(image, pl_jit_text_offset(code->target) + code->size / 2);
        pl_image_close(image);
    }
    pl_jit_dump_drop_reused(dump);
    pl_jit_dump_free(dump);
    return 0;
}
