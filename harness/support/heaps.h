/* A short run would spend a quarter of its time faulting in its heaps, 4 KiB at a time. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_HEAPS_H
#define PLUMBLINE_HARNESS_SUPPORT_HEAPS_H

/* To be called first of all. It also does the following for the first thread. */
void start_heaps(void);

/* Asks for huge pages in this thread's heap, past its first 2 MiB or so. */
void use_huge_pages(void);

#endif
