#include "engine/flow/code.h"

static void *decoder_new(struct pl_image *image)
{
    return pl_decoder_new(image->arch);
}

struct pl_decoder *pl_image_decoder(struct pl_image *image)
{
    static const struct image_part part = {decoder_new, (GDestroyNotify)pl_decoder_free};
    return pl_image_part(image, &part);
}

bool pl_image_decode(struct pl_image *image, uint64_t address, pl_context context,
                     struct pl_instruction *instruction)
{
    struct cursor code = pl_image_code(image, address);

    if (!cursor_left(&code))
        return false;
    pl_lift(pl_image_decoder(image), code.at, cursor_left(&code), address, context, instruction);
    return true;
}

/* Instructions of several sizes soon fall into step, from wherever they are read. */
bool pl_starts_instruction(struct pl_image *image, uint64_t address, uint8_t mode)
{
    enum {
        RUN_UP = 24,
        TRIES = 3
    };
    struct pl_instruction instruction;

    for (unsigned try = 0; try < TRIES; try++) {
        uint64_t at = address - RUN_UP + (uint64_t)try * code_step(image->arch, mode);
        while (at < address && pl_image_decode(image, at, mode, &instruction))
            at += instruction.size;
        if (at <= address)
            return true;
    }
    return false;
}
