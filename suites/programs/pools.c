/*
 * Memory that holds one thing now and another later. Every access goes through a pointer of the
 * right type, so an honest profiler is never wrong here.
 */
#include "fixture.h"

#include <stdlib.h>

struct apple {
    int seeds;
    float weight;
    char ripe;
};

struct pear {
    void *tree;
    long days;
};

struct chunk {
    long used;
    _Alignas(16) char bytes[256];
};

struct header {
    long size;
    long count;
};

static long words[64];

OPAQUE void grow_apple(struct apple *apple)
{
    apple->seeds = 1;
    BARRIER();
    apple->weight = 2;
    BARRIER();
    apple->ripe = 3;
}

OPAQUE void grow_pear(struct pear *pear)
{
    pear->tree = pear;
    BARRIER();
    pear->days = 4;
}

/* Apples and pears take turns in the same bytes. */
OPAQUE void plant(void *memory, int count)
{
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < count; i++)
            if ((i + round) % 2)
                grow_apple((void *)((char *)memory + 16 * i));
            else
                grow_pear((void *)((char *)memory + 16 * i));
}

/* Its size is that of an array of headers. */
OPAQUE void *after_header(size_t size)
{
    struct header *header = malloc(sizeof(*header) + size);

    header->size = (long)size;
    BARRIER();
    header->count = 0;
    return header + 1;
}

int main(void)
{
    struct chunk *chunk = malloc(sizeof(*chunk));
    _Alignas(16) char local[64];

    chunk->used = 0;
    plant(chunk->bytes, 16);
    plant(words, 8);
    plant(local, 4);
    plant(malloc(128), 8);
    plant(malloc(16), 1);
    plant(after_header(64), 4);
    for (int i = 0; i < 4; i++) {
        void *block = malloc(16);
        if (i % 2)
            grow_apple(block);
        else
            grow_pear(block);
        free(block);
    }
    return 0;
}
