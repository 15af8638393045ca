/* PLT stubs. They are found one at a time, when asked for, by what their code does. */
#ifndef PLUMBLINE_ENGINE_FLOW_STUBS_H
#define PLUMBLINE_ENGINE_FLOW_STUBS_H

#include "engine/image/symbols.h"

struct stub {
    struct symbol symbol; /* such as puts@plt */
    uint64_t slot;        /* the word that it jumps through */
};

/* The stub that covers address, or NULL. It lives as long as the image. */
const struct stub *pl_stub_at(struct pl_image *image, uint64_t address);

/* The slot of the stub that is called at address, or 0. This is quicker than finding its extent. */
uint64_t pl_stub_slot(struct pl_image *image, uint64_t address);

/* The symbol of the stub at address, or else the one from the symbol tables, or NULL. */
const struct symbol *pl_image_code_symbol(struct pl_image *image, uint64_t address);

/* Whether address is in a section that holds only stubs and the code that binds them. */
bool pl_is_stub_section(struct pl_image *image, uint64_t address);

/* Every struct stub in those sections. */
GPtrArray *pl_image_stubs(struct pl_image *image);

#endif
