#include "engine/jit/code.h"

#include "engine/image/image.h"

static struct pl_image *make_image(void *source)
{
    const struct jit_code *code = source;
    g_autoptr(GBytes) contents = pl_jit_image(code, 0).contents;
    struct pl_error ignored;

    return pl_image_open_memory(code->dso.name, contents, NULL, &ignored);
}

struct jit_code *pl_jit_code_new(const struct jit_code *code, const char *origin)
{
    struct jit_code *copy = g_memdup2(code, sizeof(*code));

    copy->dso = (struct dso){.name = (char *)origin, .make_image = make_image, .source = copy};
    return copy;
}

void pl_jit_code_free(void *code)
{
    pl_image_close(((struct jit_code *)code)->dso.image);
    g_free(((struct jit_code *)code)->dso.build_id);
    g_free(code);
}
