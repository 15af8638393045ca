// Functions whose names differ only in a scope, a parameter or a template argument.
#include "fixture.h"

#include <unistd.h>

namespace left
{
OPAQUE int work(int n)
{
    HIDE(n);
    return n + 1;
}

OPAQUE int work(long n)
{
    HIDE(n);
    return work(static_cast<int>(n)) + 2;
}
} // namespace left

namespace right
{
OPAQUE int work(int n)
{
    return left::work(static_cast<long>(n)) + 3;
}

template <typename T> struct box {
    T value;

    OPAQUE int operator<(int n) const
    {
        return work(n) + static_cast<int>(value);
    }
};
} // namespace right

extern "C" OPAQUE int plain(int n)
{
    return (right::box<char>{1} < n) + (right::box<short>{2} < n);
}

extern "C" int other_name(int n) __attribute__((alias("plain")));

// As in Rust, its symbol has other scopes than its debug info.
namespace declared
{
int moved(int n) __asm__("_ZN6linked5movedEi");

OPAQUE int moved(int n)
{
    return plain(n) + 1;
}
} // namespace declared

int main(int argc, char ** /*argv*/)
{
    int sum = declared::moved(argc) + getpid();

    HIDE(sum);
    return 0;
}
