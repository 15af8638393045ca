/* Writes a sample as an ELF core file, such as Linux would have left at that instruction. */
#ifndef PLUMBLINE_HARNESS_TRUTH_CORE_H
#define PLUMBLINE_HARNESS_TRUTH_CORE_H

#include "harness/truth/elf_file.h"
#include "harness/truth/samples.h"

/* For the samples of one recording. */
typedef struct core_writer CoreWriter;

struct core_writer *core_writer_new(const struct pl_arch *arch);
void core_writer_free(struct core_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreWriter, core_writer_free)

/* *size, unless that is NULL, grows by the file's. */
bool core_write(struct core_writer *writer, const struct raw_sample *sample, const char *path,
                uint64_t *size, struct pl_error *error);

/* The path of the program that the sample's process runs. */
const char *sample_program(const struct raw_sample *sample);

/* Writes the core of the recording's sample of that time. Returns the shell command that opens it,
 * as a new string. */
char *save_core(const char *recording, const struct pl_arch *arch, uint64_t time, const char *path,
                struct pl_error *error);

#endif
