#include "harness/support/heaps.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    HEAP_SIZE = 64 << 20, /* the most that glibc gives a thread in one piece */
    HUGE_PAGE = 2 << 20,
};

void start_heaps(void)
{
    mallopt(M_TOP_PAD, HEAP_SIZE);
    mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE);
    use_huge_pages();
}

void use_huge_pages(void)
{
    char *volatile grows_the_heap = g_malloc(HUGE_PAGE);
    char *start = grows_the_heap + -(uintptr_t)grows_the_heap % HUGE_PAGE;

    madvise(start, HEAP_SIZE - 2 * HUGE_PAGE, MADV_HUGEPAGE);
    g_free(grows_the_heap);
}
