#include "engine/space/debuginfod.h"

#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

/* Loaded on demand: it brings in an HTTP and TLS stack that would slow every start. */
#define LIBRARY "libdebuginfod.so.1"

/* A size of 0 says that the id is in hexadecimal. Returns a descriptor. */
typedef int find_function(void *client, const char *build_id, int size, char **path);

struct debuginfod {
    void *client;
    find_function *find_executable, *find_debuginfo;
    void (*end)(void *client);
};

struct debuginfod *pl_debuginfod_open(struct pl_error *error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");

    if (!servers || !servers[0]) {
        pl_fail(error, "debuginfod was asked for, but DEBUGINFOD_URLS names no server");
        return NULL;
    }
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library) {
        pl_fail(error, "debuginfod was asked for, but needs the package libdebuginfod1: %s",
                dlerror());
        return NULL;
    }

    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    struct debuginfod debuginfod = {
        .find_executable = dlsym(library, "debuginfod_find_executable"),
        .find_debuginfo = dlsym(library, "debuginfod_find_debuginfo"),
        .end = dlsym(library, "debuginfod_end"),
    };
    if (begin && debuginfod.find_executable && debuginfod.find_debuginfo && debuginfod.end)
        debuginfod.client = begin();
    if (debuginfod.client)
        return g_memdup2(&debuginfod, sizeof(debuginfod));
    pl_fail(error, LIBRARY ": cannot start a client");
    return NULL;
}

void pl_debuginfod_close(struct debuginfod *debuginfod)
{
    if (debuginfod)
        debuginfod->end(debuginfod->client);
    g_free(debuginfod);
}

static char *fetch(struct debuginfod *debuginfod, find_function *find, const char *build_id)
{
    char *path = NULL;
    int descriptor = find(debuginfod->client, build_id, 0, &path);

    if (descriptor < 0)
        return NULL;
    close(descriptor);
    return path;
}

char *pl_debuginfod_executable(struct debuginfod *debuginfod, const char *build_id)
{
    return fetch(debuginfod, debuginfod->find_executable, build_id);
}

char *pl_debuginfod_debug_file(struct debuginfod *debuginfod, const char *build_id)
{
    return fetch(debuginfod, debuginfod->find_debuginfo, build_id);
}
