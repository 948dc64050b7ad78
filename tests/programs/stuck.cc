// Hangs in a method of a template.
#include <cstdio>
#include <unistd.h>

namespace grid {
template <typename T> struct Solver {
    __attribute__((noinline)) void wait(T) { pause(); }
};
} // namespace grid

int main()
{
    std::puts("ready");
    std::fflush(stdout);
    grid::Solver<int>().wait(1);
}
