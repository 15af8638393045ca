/* Where the debug info of one file says that its functions keep their variables. */
#ifndef PLUMBLINE_HARNESS_TRUTH_LOCALS_H
#define PLUMBLINE_HARNESS_TRUTH_LOCALS_H

#include "arch/arch.h"
#include "harness/truth/declared_types.h"

struct true_locals;

/* path and elf are the file that has the code, which need not be the one that has the debug info.
 * All must outlast the result. */
struct true_locals *locals_new(const struct pl_arch *arch, const char *path, Elf *elf,
                               struct debug_units *units, struct declared_types *types);
void locals_free(struct true_locals *locals);

/* Each pc here is as linked. */
bool locals_has_function(struct true_locals *locals, uint64_t pc);

/* A variable that points to target has the register's value plus offset. */
struct register_pointer {
    const struct declared_type *target;
    int64_t offset;
};

/* Appends a struct register_pointer for each such variable. */
void locals_in_register(struct true_locals *locals, uint64_t pc, pl_reg reg, GArray *pointers);

struct true_frame_state {
    uint64_t pc;
    uint64_t sp; /* 0 if it is not known */
    uint64_t caller_sp;
};

struct variable_place {
    const struct declared_type *type;
    const char *name;
    const void *identity;
    uint64_t start, size;
    bool is_sure; /* false if it is out of scope or not yet declared, or only a piece of it is there
                   */
    bool is_a_copy; /* it is there only for a while, so the slot may be part of something unnamed */
};

/* Appends a struct variable_place for each variable of the frame that may hold the address. */
void locals_at(struct true_locals *locals, const struct true_frame_state *frame, uint64_t address,
               GArray *variables);

#endif
