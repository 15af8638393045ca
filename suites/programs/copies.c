/* Copies of many sizes, to reach the corners of libc's routines. */
#include <string.h>

int main(void)
{
    static char from[600], to[600];

    memset(from, 'a', sizeof(from) - 1);
    for (size_t size = 0; size < 300; size += size / 4 + 1) {
        memcpy(to + size % 7, from, size);
        memmove(to + 1, to, size);
        strncpy(to, from + sizeof(from) - 1 - size, size + 9);
    }
    return 0;
}
