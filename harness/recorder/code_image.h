#ifndef PLUMBLINE_HARNESS_RECORDER_CODE_IMAGE_H
#define PLUMBLINE_HARNESS_RECORDER_CODE_IMAGE_H

#include "harness/recorder/channel.h"
#include "harness/support/error.h"

/*
 * Saves code that has no file as an ELF file in folder, named after its contents, and returns the
 * file's path. A vdso is one already. *offset is where in the file the code starts.
 */
char *save_code_image(const struct pl_arch *arch, const struct code_event *code, const char *folder,
                      uint64_t *offset, struct pl_error *error);

#endif
