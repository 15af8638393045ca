/* The plain facts of an ELF file that the recorder and the judges need, read apart from the engine:
 * its architecture, segments, build id and function symbols. */
#ifndef PLUMBLINE_HARNESS_TRUTH_ELF_FILE_H
#define PLUMBLINE_HARNESS_TRUTH_ELF_FILE_H

#include "arch/arch.h"
#include "harness/support/error.h"

#include <gelf.h>
#include <glib.h>

struct elf_function {
    char *name; /* without a version */
    uint64_t address;
    uint64_t size;
    uint64_t entry; /* the first instruction that every call runs */
};

struct elf_file {
    char *path;
    const struct pl_arch *arch;
    GArray *segments; /* GElf_Phdr: the loadable ones */
    uint64_t entry;
    GByteArray *build_id;
    /* Each means that it names functions in a table which is not read here. */
    bool is_go, has_packed_symbols;
    GArray *functions; /* see elf_file_functions() */
    GPtrArray *imports;
};

/* The result keeps no descriptor open. */
Elf *open_elf(const char *path, struct pl_error *error);

struct elf_file *elf_file_open(const char *path, struct pl_error *error);
void elf_file_close(struct elf_file *file);

/* Every struct elf_function of the file's symbol tables and its debug file's, by address. */
const GArray *elf_file_functions(struct elf_file *file);

/* The names of the symbols that it takes from other files, ending with NULL. */
const char *const *elf_file_imports(struct elf_file *file);

/* The link-time address of the code at a file offset. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Where in the file the byte with a link-time address is. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* What a mapping of some of the file's code adds to its link-time addresses. */
bool elf_file_bias(const struct elf_file *file, uint64_t start, uint64_t size, uint64_t offset,
                   uint64_t *bias);

/* Opens each file once. */
GHashTable *elf_cache_new(void);

/* NULL if path is no ELF file of a supported architecture. */
struct elf_file *elf_cache_get(GHashTable *cache, const char *path);

#endif
