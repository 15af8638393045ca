#include "engine/plumbline.h"

#include <glib.h>
#include <libiberty/demangle.h>

char *pl_demangle(const char *name)
{
    char *readable =
        name[0] == '_' ? cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;
    return readable ? readable : g_strdup(name);
}
