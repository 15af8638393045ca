/*
 * The table from which Go's runtime prints its own stack traces, and which stripping leaves in
 * place: .gopclntab, as Go 1.18 and later write it. Its layout is in Go's runtime/symtab.go.
 *
 * Each function has several maps from a pc to a number: its frame's size, its file, its line, and
 * the call that was inlined there.
 */
#ifndef PLUMBLINE_ENGINE_GO_TABLE_H
#define PLUMBLINE_ENGINE_GO_TABLE_H

#include "engine/base/cursor.h"
#include "engine/plumbline.h"

enum {
    MAX_GO_INLINING = 256 /* deeper frames are left out */
};

struct go_table {
    bool is_since_1_20;
    uint8_t word_size, quantum; /* the second is the unit of pc steps */
    uint32_t function_count;
    struct cursor names, units, files, maps, functions;
    /* The table does not say where these two are, so its reader sets them. */
    uint64_t text;              /* the address from which entries count */
    struct cursor inline_trees; /* without them, inlined frames are unknown */
};

struct go_function {
    uint64_t entry, end;
    const char *name;
    bool is_outermost; /* a goroutine or a thread starts with it */
    bool is_assembly;
    bool writes_sp;                                     /* it may move to another stack */
    uint32_t frame_map, file_map, line_map, inline_map; /* each is 0 if there is none */
    uint32_t unit, inline_tree;
};

/* Fails if bytes do not start with such a table. They must outlast it. */
bool pl_go_table_read(struct cursor bytes, struct go_table *table);

/* The address just past the last function. */
uint64_t pl_go_table_end(const struct go_table *table);

/* Each fails if there is no such function, or its entry is damaged. */
bool pl_go_function(const struct go_table *table, uint32_t index, struct go_function *function);
bool pl_go_function_at(const struct go_table *table, uint64_t address,
                       struct go_function *function);

/* How far the stack pointer has moved down since the function's entry. */
bool pl_go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address, int32_t *size);

/* Fills in the frames at an address, innermost first, and returns how many there are. */
size_t pl_go_locations(const struct go_table *table, const struct go_function *function,
                       uint64_t address, struct pl_location locations[MAX_GO_INLINING]);

/* Whether inline_trees makes sense for the first few functions that have inlined calls. */
bool pl_go_inline_trees_fit(const struct go_table *table);

#endif
