/* Where plumbline's own parts and an architecture's tools are on this machine. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_INSTALLATION_H
#define PLUMBLINE_HARNESS_SUPPORT_INSTALLATION_H

#include "arch/arch.h"
#include "harness/support/error.h"

/* Every result is a new string. */

char *find_self(void);
char *find_plugin(struct pl_error *error);

/* The fixtures that come with plumbline, and the folder of the files that any fixture may use. */
char *find_fixtures(void);
char *find_fixture_support(void);

/* The sources of the libraries that run inside an emulated program. */
char *find_guest_sources(void);

/* Where `check` keeps its builds and runs unless told otherwise: PLUMBLINE_WORK, else build/work in
 * a checkout that can be written to, else a folder in the user's cache. */
char *find_work_folder(void);

/* A file that ci/bootstrap has unpacked or built, such as "sysroot" and "arm"; NULL if it has not.
 */
char *find_unpacked(const char *folder, const char *name);

char *find_emulator(const struct pl_arch *arch, struct pl_error *error);

/* The best root that this machine has for the architecture's libc: one with debug info, if
 * ci/bootstrap has unpacked it, else the host's own or the cross compiler's. */
char *find_sysroot(const struct pl_arch *arch);

/* The folders, joined by colons, in which a program under sysroot should look for libraries. */
char *find_library_path(const struct pl_arch *arch, const char *sysroot);

/* NULL on a host that plumbline does not support as a target. */
const struct pl_arch *host_arch(void);

#endif
