/* An image's symbols: from its symbol tables, its debug file's, its MiniDebugInfo and Go's
 * function table. */
#ifndef PLUMBLINE_ENGINE_IMAGE_SYMBOLS_H
#define PLUMBLINE_ENGINE_IMAGE_SYMBOLS_H

#include "engine/image/image.h"

struct symbol {
    uint64_t address; /* without mode bits */
    uint64_t size;    /* for code with no stated size: up to the next symbol or the section's end */
    const char *name;
    const char *file;    /* for a local symbol, the source file that the table names, or NULL */
    uint8_t mode;        /* the mode bits of a pointer to it */
    uint8_t local_entry; /* bytes from address to the entry for local callers */
    uint8_t binding;     /* STB_* */
    bool has_size;
    bool is_function;  /* by its type; a bare label is not */
    bool is_indirect;  /* an IFUNC: its code picks the function that callers get */
    uint32_t index;    /* in its symbol table */
    int32_t enclosing; /* the index of a symbol that starts earlier and covers address, or -1 */
};

/* A run of bytes in a code section that mapping symbols ($a, $t, $x, $d) describe. */
struct code_run {
    uint64_t address;
    uint8_t mode;
    bool is_data;
};

/* Arrays of struct symbol are in order of address, with the best name of each address last. */
struct symbols {
    GArray *code;
    GArray *data;
    GArray *runs; /* struct code_run, in order; empty where the table was stripped */
};

const struct symbols *pl_image_symbols(struct pl_image *image);

/* The best name for the innermost symbol that covers address. An address in a gap has none. */
const struct symbol *pl_symbol_at(const GArray *symbols, uint64_t address);

/* The name of the indirect function whose resolver is at address, or NULL. */
const char *pl_indirect_function_name(const struct symbols *symbols, uint64_t address);

/* Whether mapping symbols say that address, in a code section, holds data. */
bool pl_image_is_data(struct pl_image *image, uint64_t address);

/* The mode bits of a pointer to the code at address: by its mapping symbol, else by the nearest
 * function symbol before it, else those of the entry point. */
uint8_t pl_image_mode_at(struct pl_image *image, uint64_t address);

#endif
