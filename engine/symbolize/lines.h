/*
 * Line tables (DWARF 5, section 6.2), of versions 2 to 5.
 *
 * libdw merges a table's sequences by address. A function that the linker discarded keeps its
 * sequence, at address 0, so if it is long its rows get in among those of real code.
 */
#ifndef PLUMBLINE_ENGINE_SYMBOLIZE_LINES_H
#define PLUMBLINE_ENGINE_SYMBOLIZE_LINES_H

#include "engine/base/cursor.h"

struct line_sections {
    struct cursor programs;     /* .debug_line */
    struct cursor line_strings; /* .debug_line_str */
    struct cursor strings;      /* .debug_str */
    uint64_t mode_mask;
    uint64_t lowest_address; /* a sequence that starts below it was discarded */
};

struct line_row {
    uint64_t address;
    uint32_t file, line, column, discriminator;
};

struct line_table;

/* Never NULL: a damaged table has the sequences before the damage, and sets *damaged. The sections
 * and folder, which is the unit's and may be NULL, must outlive it. */
struct line_table *pl_line_table_new(const struct line_sections *sections, uint64_t offset,
                                     const char *folder, bool *damaged);
void pl_line_table_free(struct line_table *table);

/* Where a function is declared; all 0 if that is not known. */
struct line_origin {
    uint32_t file, line;
};

/* Each returns NULL if there is none. Functions that the linker has folded each have a sequence for
 * the same addresses, so the one that starts nearest the function's declaration is taken. */
const struct line_row *pl_line_table_row(const struct line_table *table, uint64_t address,
                                         struct line_origin function);
const char *pl_line_table_path(struct line_table *table, uint64_t file);

#endif
