/* Where DWARF says that a function's variables are, and over which addresses. */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_LOCATIONS_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_LOCATIONS_H

#include "engine/types/model/intervals.h"
#include "engine/types/model/type.h"

enum __attribute__((packed)) location_base {
    BASE_REGISTER,
    BASE_ENTRY_VALUE, /* what the register held when the function was entered */
    BASE_FRAME,
    BASE_IMAGE,
};

/* Each kind of location comes down to this: base + offset is the address of a pointee. */
struct location {
    uint64_t start, end; /* equal for one that holds only between two instructions */
    enum location_base base;
    pl_reg reg;
    bool is_variable; /* the pointee is the variable itself, rather than what it points to */
    bool is_indirect; /* base + offset holds the address of the pointee, less bias */
    bool is_parameter;
    bool is_listed; /* the addresses are a location list's, and not a scope's */
    uint16_t depth; /* of its scope */
    int64_t offset, bias;
    int64_t first, size; /* with is_variable: the bytes of it that are there */
    const struct pl_type *pointee;
    Dwarf_Die die;
};

static inline bool location_holds(const struct location *location, uint64_t address)
{
    return address >= location->start && address < location->end;
}

/* A pointer to a struct, whether or not its value can be found. */
struct scoped_pointer {
    const struct pl_type *pointee;
    void *variable; /* the address of its DIE */
};

struct variables {
    bool has_frame_base;
    pl_reg frame_register; /* PL_NO_REG if the frame base is the frame address of the CFI */
    int64_t frame_offset;  /* from that address */
    GArray *locations;
    GArray *pointers;
    struct intervals pointer_scopes;
    struct intervals located; /* the locations, grouped by variable; made on first use */
    GArray *found;
};

/* function may be NULL, and then has no variables. */
void pl_variables_read(struct pl_image *image, Dwarf_Die *function, struct variables *variables);
void pl_variables_clear(struct variables *variables);

/* Replaces pointers by the struct scoped_pointer of each that is in scope at address. */
void pl_pointers_in_scope(struct variables *variables, uint64_t address, GPtrArray *pointers);

/* Whether the debug info says where the pointer's value is at address. */
bool pl_pointer_is_located(struct variables *variables, const struct scoped_pointer *pointer,
                           uint64_t address);

/* For a variable that is always at one address, or at one offset in the thread-local block. */
bool pl_fixed_location(Dwarf_Die *variable, uint64_t *address, bool *is_thread_local);

/* The register that holds a variable at address, or PL_NO_REG. */
pl_reg pl_register_location(const struct pl_arch *arch, Dwarf_Die *variable, uint64_t address);

#endif
