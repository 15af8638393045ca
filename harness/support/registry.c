#include "harness/support/registry.h"

static const char *name_of(const void *object)
{
    return *(const char *const *)object;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(name_of(*(const void *const *)left), name_of(*(const void *const *)right));
}

GPtrArray *registry_list(const void *const *first, const void *const *end)
{
    GPtrArray *list = g_ptr_array_new();

    for (; first < end; first++)
        g_ptr_array_add(list, (void *)*first);
    g_ptr_array_sort(list, by_name);
    return list;
}

const void *registry_find(GPtrArray *list, const char *name)
{
    const void *found = NULL;

    for (unsigned i = 0; i < list->len; i++)
        if (strcmp(name_of(list->pdata[i]), name) == 0)
            found = list->pdata[i];
    g_ptr_array_unref(list);
    return found;
}

GStrv registry_names(GPtrArray *list)
{
    for (unsigned i = 0; i < list->len; i++)
        list->pdata[i] = g_strdup(name_of(list->pdata[i]));
    g_ptr_array_add(list, NULL);
    return (GStrv)g_ptr_array_free(list, FALSE);
}
