#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <type_traits>
#include <utility>

#include "base/interrupt.h"

namespace tokenloom {

// This many bytes past a buffer's capacity may be read and written, so vector loops need no tail.
constexpr size_t kSlack = 128;

constexpr size_t kHugePage = 2 << 20;

// `realloc` and `calloc` that throw, and that ask for huge pages when the block is large.
void* reallocate(void* block, size_t bytes);
void* allocate_zeroed(size_t bytes);

// Gives the system the pages of a block that is about to be freed. glibc would keep those that a
// thread has allocated, whatever it is told.
void discard_pages(void* block, size_t bytes);

// Has the allocator give the memory that was freed back to the system, where it would keep it.
void release_free_memory();

// A growable array that initializes nothing.
template <class T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Buffer() { std::free(data_); }

    // The system zeroes large blocks page by page, when they are first touched.
    static Buffer zeroed(size_t size) {
        Buffer buffer;
        buffer.data_ = static_cast<T*>(allocate_zeroed(size * sizeof(T) + kSlack));
        buffer.size_ = buffer.capacity_ = size;
        return buffer;
    }

    T* data() const { return data_; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& operator[](size_t index) const { return data_[index]; }
    size_t size() const { return size_; }
    size_t capacity() const { return capacity_; }
    bool empty() const { return size_ == 0; }

    // Makes room for `count` more items, and returns where they go. `end_at` then counts them in.
    T* room(size_t count) {
        if (size_ + count > capacity_ || !data_) [[unlikely]] {
            set_capacity(std::max(size_ + count, capacity_ * 2));
        }
        return end();
    }
    void end_at(const T* end) { size_ = size_t(end - data_); }

    // Adds `count` items, to be filled in.
    T* extend(size_t count) {
        T* first = room(count);
        size_ += count;
        return first;
    }

    // Starts over with `count` items, to be filled in.
    T* reset(size_t count) {
        size_ = 0;
        return extend(count);
    }

    void push_back(const T& item) { *extend(1) = item; }
    void append(const T* items, size_t count) {
        T* const out = room(count);
        in_steps(count, [&](size_t begin, size_t end) {
            std::copy(items + begin, items + end, out + begin);
        });
        size_ += count;
    }
    void append(size_t count, const T& item) {
        T* const out = room(count);
        in_steps(count, [&](size_t begin, size_t end) { std::fill(out + begin, out + end, item); });
        size_ += count;
    }
    void truncate(size_t size) { size_ = size; }
    void clear() { size_ = 0; }
    void shrink_to_fit() { set_capacity(size_); }

private:
    TOKENLOOM_NOINLINE void set_capacity(size_t capacity) {
        data_ = static_cast<T*>(reallocate(data_, capacity * sizeof(T) + kSlack));
        capacity_ = capacity;
    }

    void swap(Buffer& other) {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* data_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

// A fixed number of items, all zeros at first. They start on a cache line, or on a huge page if
// they fill one.
template <class T>
class Slab {
public:
    Slab() = default;
    explicit Slab(size_t size) : size_(size) {
        const size_t alignment = size * sizeof(T) < kHugePage ? 64 : kHugePage;
        memory_ = Buffer<char>::zeroed(size * sizeof(T) + alignment);
        const size_t skew = reinterpret_cast<uintptr_t>(memory_.data()) % alignment;
        data_ = reinterpret_cast<T*>(memory_.data() + alignment - skew);
    }

    Slab(Slab&&) = default;
    Slab& operator=(Slab&&) = default;
    ~Slab() { discard_pages(memory_.data(), memory_.size()); }

    T* data() const { return data_; }
    T& operator[](size_t index) const { return data_[index]; }
    size_t size() const { return size_; }
    void clear() { std::memset(static_cast<void*>(data_), 0, size_ * sizeof(T)); }

private:
    Buffer<char> memory_;
    T* data_ = nullptr;
    size_t size_ = 0;
};

}  // namespace tokenloom
