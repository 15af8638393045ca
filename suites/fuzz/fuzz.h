/* What the libFuzzer targets share. */
#ifndef PLUMBLINE_SUITES_FUZZ_H
#define PLUMBLINE_SUITES_FUZZ_H

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a regular file that holds the bytes, until the next call. */
static inline const char *fuzz_file(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    static char path[32];

    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        g_snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    }
    if (ftruncate(descriptor, (off_t)size) != 0 ||
        pwrite(descriptor, data, size, 0) != (ssize_t)size)
        g_error("cannot write the input");
    return path;
}

#endif
