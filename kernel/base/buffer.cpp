#include "base/buffer.h"

#include <memory>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#endif
#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace tokenloom {
namespace {

// Huge pages spare a large output most of its page faults, and a large table its TLB misses.
void* checked(void* block, [[maybe_unused]] size_t bytes) {
    if (!block) {
        throw std::bad_alloc();
    }
#if defined(__linux__)
    if (bytes >= kHugePage) {
        // Whole pages: advice for part of a mapping would split it, and `realloc` would then copy.
        const auto address = reinterpret_cast<uintptr_t>(block);
        const uintptr_t first = address & ~uintptr_t(sysconf(_SC_PAGESIZE) - 1);
        madvise(reinterpret_cast<void*>(first), address - first + bytes + 16, MADV_HUGEPAGE);
    }
#endif
    return block;
}

}  // namespace

void* reallocate(void* block, size_t bytes) {
    return checked(std::realloc(block, bytes), bytes);
}

void* allocate_zeroed(size_t bytes) {
    return checked(std::calloc(1, bytes), bytes);
}

void discard_pages([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes) {
#if defined(__linux__)
    const size_t page = size_t(sysconf(_SC_PAGESIZE));
    if (std::align(page, page, block, bytes)) {
        madvise(block, bytes / page * page, MADV_DONTNEED);
    }
#endif
}

void release_free_memory() {
#if defined(__GLIBC__)
    malloc_trim(0);
#endif
}

}  // namespace tokenloom
