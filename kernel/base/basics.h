// Integer names, limits and the few compiler hints that the kernel uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define TOKENLOOM_INLINE __forceinline
#define TOKENLOOM_NOINLINE __declspec(noinline)
#else
#define TOKENLOOM_INLINE inline __attribute__((always_inline))
#define TOKENLOOM_NOINLINE __attribute__((noinline))
#endif

namespace tokenloom {

using std::size_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

// Ids, merges and trie nodes are numbered in 21 bits, so that three fit in one table entry.
constexpr int kIdBits = 21;
constexpr u32 kNoId = (1u << kIdBits) - 1;

// Tables that make no sense. Python sees a FormatError.
struct BadTable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Text, ids or options that cannot be used. Python sees an InputError.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The same, about one of several documents. `culprit`, if not empty, is the text at fault.
struct BadRow : BadInput {
    BadRow(size_t at, const std::string& problem, std::string text = {})
        : BadInput(problem), row(at), culprit(std::move(text)) {}

    size_t row;
    std::string culprit;
};

inline void require(bool condition, const char* problem) {
    if (!condition) {
        throw BadTable(problem);
    }
}

template <class T>
TOKENLOOM_INLINE T load(const void* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

template <class T>
TOKENLOOM_INLINE void store(void* address, const T& value) {
    std::memcpy(address, &value, sizeof value);
}

TOKENLOOM_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
    __builtin_prefetch(address);
#elif defined(_M_X64)
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// `condition ? yes : no` by arithmetic, for conditions that a branch would mispredict.
template <class T>
TOKENLOOM_INLINE T choose(bool condition, T yes, T no) {
    return no ^ ((yes ^ no) & (T(0) - T(condition)));
}

}  // namespace tokenloom
