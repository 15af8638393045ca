/* Annotation: an image's functions, and their instructions and basic blocks. */
#ifndef PLUMBLINE_ENGINE_ANNOTATE_PUBLIC_H
#define PLUMBLINE_ENGINE_ANNOTATE_PUBLIC_H

#include "engine/plumbline.h"

#pragma GCC visibility push(default)

/* A function with its .cold parts, or a PLT stub. Names live as long as their image. */
struct pl_function {
    uint64_t address;
    const char *symbol; /* NULL for one that only a frame description tells of */
};

/* None of these finds anything in an image whose architecture is not supported. */
bool pl_image_function_at(struct pl_image *image, uint64_t address, struct pl_function *function);

/* Visits, in order of address, the functions of a name; or with NULL, all but the stubs. A name is
 * a symbol's, with or without its version; or a C++ name, with or without its parameters. If no
 * function has it, the compiler's clones of it are taken, such as NAME.isra.0. */
typedef void pl_function_visitor(void *data, const struct pl_function *function);
void pl_image_visit_functions(struct pl_image *image, const char *name, pl_function_visitor *visit,
                              void *data);

/* An address as a symbol and an offset. */
struct pl_reference {
    const char *symbol; /* NULL if there is none */
    uint64_t offset;
    bool through_got; /* what is referred to is the word that holds the symbol's address */
};

struct pl_listed_instruction {
    uint64_t address;
    const char *text;
    const char *part; /* the symbol of the .cold part that it is in, or NULL */
    unsigned size;
    uint32_t block;
    uint32_t jump_sources;  /* direct jumps that lead here from within the function */
    uint32_t table_sources; /* indirect jumps whose table leads here, each once */
    uint64_t target;        /* of a jump or a call; 0 if it has none, or several, or is not known */
    bool is_call;
    struct pl_reference reference; /* the callee, or the global that it uses */
};

struct pl_listed_edge {
    uint32_t block;
    const char *kind; /* "fall-through", "branch", "table" or "landing-pad" */
};

struct pl_listed_block {
    uint32_t first, count; /* instructions */
    size_t successor_count;
    const struct pl_listed_edge *successors;
    /* How it leaves the function: "return", "tail-call", "noreturn-call", "trap", "unresolved" or
     * "runs-off"; or NULL. */
    const char *exit;
    bool reachable;
    bool is_landing_pad;
};

/* The part with the entry comes first, and each part is in order of address. Data is left out. */
struct pl_listing {
    size_t instruction_count, block_count;
    const struct pl_listed_instruction *instructions;
    const struct pl_listed_block *blocks;
};

/* The listing of the function at an address. The image must outlast it. */
struct pl_listing *pl_listing_new(struct pl_image *image, uint64_t address, struct pl_error *error);
void pl_listing_free(struct pl_listing *listing);

/* The instruction that starts at an address, or else one that covers it, or NULL. */
const struct pl_listed_instruction *pl_listing_find(const struct pl_listing *listing,
                                                    uint64_t address);

#pragma GCC visibility pop

#endif
