/* Sorts with qsort for about 50 ms, which is some 180 million instructions. */
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 500000
};

static int compare(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    static unsigned numbers[COUNT];

    for (unsigned i = 1; i < COUNT; i++)
        numbers[i] = numbers[i - 1] * 1664525 + 1013904223;
    qsort(numbers, COUNT, sizeof(*numbers), compare);
    return printf("%u\n", numbers[COUNT / 2]) < 0;
}
