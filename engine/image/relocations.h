/* What the words of an image hold once the dynamic linker has done its work. */
#ifndef PLUMBLINE_ENGINE_IMAGE_RELOCATIONS_H
#define PLUMBLINE_ENGINE_IMAGE_RELOCATIONS_H

#include "engine/image/image.h"

enum word_kind {
    WORD_UNKNOWN,  /* nothing is loaded there from the file */
    WORD_PLAIN,    /* no relocation with a value of its own: value is what the file holds */
    WORD_RELATIVE, /* value is a link-time address in this image */
    WORD_SYMBOL,   /* the address of symbol, plus addend; value is that, if this image defines it */
    WORD_INDIRECT, /* whatever the resolver function at value returns */
    WORD_THREAD,   /* a module or an offset for thread-local data: symbol's, if any, plus addend */
};

struct word {
    enum word_kind kind;
    uint64_t value; /* 0 if not known */
    const char *symbol;
    int64_t addend;
    bool is_constant; /* the program cannot change it: it is read-only, RELRO or in the GOT */
};

/* The pointer-sized word at address. The first call indexes the relocations. */
struct word pl_image_word(struct pl_image *image, uint64_t address);

/* What the register that code finds its globals by holds, where that is the same all over the
 * image, as Power's TOC pointer and RISC-V's gp are. Returns PL_NO_REG if there is none. */
pl_reg pl_image_global_pointer(struct pl_image *image, uint64_t *value);

#endif
