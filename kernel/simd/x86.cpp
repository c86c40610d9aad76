#include "simd/x86.h"

#include "base/basics.h"

#if defined(__x86_64__) || defined(_M_X64)

#if defined(_MSC_VER)
#include <immintrin.h>
#else
#include <cpuid.h>
#endif

namespace tokenloom {
namespace {

struct Registers {
    u32 eax, ebx, ecx, edx;
};

Registers cpuid(u32 leaf) {
    Registers found{};
#if defined(_MSC_VER)
    __cpuidex(reinterpret_cast<int*>(&found), int(leaf), 0);
#else
    __cpuid_count(leaf, 0, found.eax, found.ebx, found.ecx, found.edx);
#endif
    return found;
}

// Which registers the operating system saves.
u64 saved_state() {
#if defined(_MSC_VER) && !defined(__clang__)
    return _xgetbv(0);
#else
    u32 low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

bool has_all(u64 bits, u64 wanted) {
    return (bits & wanted) == wanted;
}

}  // namespace

bool has_avx2() {
    constexpr u32 kPopcntXsaveAvx = 1 << 23 | 1 << 27 | 1 << 28;
    constexpr u32 kVectorState = 0b110;
    constexpr u32 kBmiAvx2Bmi2 = 1 << 3 | 1 << 5 | 1 << 8;
    constexpr u32 kLzcnt = 1 << 5;
    return cpuid(0).eax >= 7 && has_all(cpuid(1).ecx, kPopcntXsaveAvx) &&
           has_all(saved_state(), kVectorState) && has_all(cpuid(7).ebx, kBmiAvx2Bmi2) &&
           has_all(cpuid(0x80000001).ecx, kLzcnt);
}

bool has_avx512() {
    constexpr u32 kMaskAndWideState = 0b1110'0000;
    constexpr u32 kFoundationBwVl = 1 << 16 | 1 << 30 | 1u << 31;
    constexpr u32 kVbmiVbmi2 = 1 << 1 | 1 << 6;
    return has_avx2() && has_all(saved_state(), kMaskAndWideState) &&
           has_all(cpuid(7).ebx, kFoundationBwVl) && has_all(cpuid(7).ecx, kVbmiVbmi2);
}

}  // namespace tokenloom

#endif
