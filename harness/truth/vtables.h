/* The virtual tables of a file, as the Itanium C++ ABI lays them out (its section 2.5). */
#ifndef PLUMBLINE_HARNESS_TRUTH_VTABLES_H
#define PLUMBLINE_HARNESS_TRUTH_VTABLES_H

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct vtables;

struct vtables *vtables_new(unsigned word_size);
void vtables_free(struct vtables *tables);

/* Takes in a symbol of a file, if it is that of a virtual table. elf must outlast tables. */
void vtables_add(struct vtables *tables, Elf *elf, const char *name, const GElf_Sym *symbol);

/* The class whose table holds an address, as linked, or NULL. */
const char *vtables_class_at(const struct vtables *tables, Elf *elf, uint64_t address);

/* In a complete object of a class and size, the part that starts at an offset has a table pointer.
 * This reads the distance that lies so many bytes before where that points. */
bool vtables_distance(struct vtables *tables, const char *class, uint64_t size, uint64_t part,
                      uint64_t before, int64_t *distance);

#endif
