/* The program's own files: where each was loaded, and its variables at fixed places. */
#ifndef PLUMBLINE_HARNESS_TRUTH_MODULES_H
#define PLUMBLINE_HARNESS_TRUTH_MODULES_H

#include "harness/truth/locals.h"
#include "harness/truth/truth.h"

struct module {
    char *path;
    struct true_locals *locals;
    /* The rest is private. */
    Elf *elf;
    struct debug_units *units;
    GArray *dies;
    GArray *fixed[2];    /* the globals, and the thread-locals */
    GHashTable *symbols; /* of data, by name; NULL for a name that several have */
    uint64_t start, end, thread_image;
};

struct modules;

struct modules *modules_new(const struct pl_arch *arch, struct declared_types *types);
void modules_free(struct modules *modules);

/* Takes in a map or a fork. A file counts as the program's own if it has debug info, and is no
 * library of the system's. */
void modules_follow(struct modules *modules, const struct truth_record *record);
const GPtrArray *modules_all(const struct modules *modules);

/* What a process has mapped, as it stands now. Later records do not change it. */
const struct loading *modules_loaded(const struct modules *modules, int32_t pid);

/* The module whose code or data is at *address, which then becomes the address as linked. */
struct module *module_at(const struct loading *loaded, uint64_t *address);

/* Appends a struct variable_place for each variable that holds an address as linked, or an offset
 * among the thread-locals. */
void module_variables_at(struct modules *modules, struct module *module, bool is_thread_local,
                         uint64_t address, GArray *variables);

#endif
