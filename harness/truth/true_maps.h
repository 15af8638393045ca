/* What code each process had mapped, by the truth, and what its symbol tables call it. */
#ifndef PLUMBLINE_HARNESS_TRUTH_TRUE_MAPS_H
#define PLUMBLINE_HARNESS_TRUTH_TRUE_MAPS_H

#include "harness/truth/elf_file.h"
#include "harness/truth/truth.h"

struct true_place {
    const char *path;      /* NULL if nothing is mapped there; empty if it has no file */
    struct elf_file *file; /* NULL if that is no ELF file */
    uint64_t address;      /* in the file, as linked */
    /* The function with a size that holds the instruction; else the label before it; or NULL. */
    const struct elf_function *function;
};

struct true_maps;

struct true_maps *true_maps_new(void);
void true_maps_free(struct true_maps *maps);

/* Forgets the mappings, but not what was read of their files. */
void true_maps_clear(struct true_maps *maps);

/* Takes in a map or a fork, and passes over any other record. */
void true_maps_follow(struct true_maps *maps, const struct truth_record *record);

/* For a return address, the place is that of the call's last byte. */
struct true_place true_maps_find(struct true_maps *maps, int32_t pid, struct true_frame frame);

/* The same for an address as linked. */
struct true_place true_place_in(struct elf_file *file, uint64_t address);

/* A new array of the names of the functions that hold a place in a file, and of the labels since
 * the last function began. */
GPtrArray *true_place_symbols(const struct true_place *place);

#endif
