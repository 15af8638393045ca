/* Recurses 20,000 deep, and prints at the bottom. */
#include <stdio.h>

__attribute__((noinline)) static int descend(int depth)
{
    volatile int here = depth;
    return depth ? descend(depth - 1) + here % 2 : printf("%d\n", here);
}

int main(void)
{
    return descend(20000) < 0;
}
