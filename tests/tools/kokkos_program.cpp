// A Kokkos program that counts the fences that tools ask for: `kokkos_program ROUNDS`.
#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>

static long fences;

// Kokkos 3.4 has no fence events, so this stands in front of the library's own function.
namespace Kokkos::Tools::Experimental::Impl {
void tool_invoked_fence(uint32_t) {
    fences++;
    Kokkos::fence();
}
}

int main(int count, char **words) {
    const long rounds = std::atol(words[1]);
    Kokkos::initialize(count, words);
    long sum = 0;
    {
        Kokkos::View<long *> x(Kokkos::ViewAllocateWithoutInitializing("x"), 16);
        for (long round = 0; round < rounds; round++) {
            Kokkos::parallel_for("fill", 16, [=](int i) { x(i) = i; });
            Kokkos::parallel_scan("prefix", 16, [=](int i, long &before, bool is_final) {
                before += x(i);
                if (is_final) x(i) = before;
            });
            Kokkos::parallel_reduce("sum", 16, [=](int i, long &total) { total += x(i); }, sum);
        }
    }
    Kokkos::finalize();
    std::printf("program: sum=%ld fences=%ld\n", sum, fences);
}
