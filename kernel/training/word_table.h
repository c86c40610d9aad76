#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "base/buffer.h"
#include "base/hash.h"

namespace tokenloom::training {

// Counts of distinct words. Additions wait in a short queue while their slots are fetched from
// memory, so everything but `add` must follow a `flush`.
class WordTable {
public:
    WordTable() { resize(kFirstBits); }

    // This reads 16 bytes whatever the size, so `word` must lie in a `Buffer`, which has slack.
    TOKENLOOM_INLINE void add(const char* word, u32 size) {
        if (size > kLongestInline) [[unlikely]] {
            return enqueue({hash_bytes({word, size}), put(queued_text_, {word, size}), 1});
        }
        const u8* mask = kMasks.data() + 16 - size;
        enqueue({load<u64>(word) & load<u64>(mask),
                 (load<u64>(word + 8) & load<u64>(mask + 8)) | u64(size) << 56, 1});
    }

    void flush();

    size_t size() const { return size_; }

    // The bytes of the words that are too long for a slot.
    size_t long_bytes() const { return long_text_.size(); }

    // Adds the counts of `other`, and empties it.
    void absorb(WordTable& other);

    // Keeps the `count` most frequent words. Ties do not depend on the order of addition.
    void keep_most_frequent(size_t count);

    // Visits words of the same count one after another. The few very frequent words come last.
    void for_each_by_count(const std::function<void(std::string_view, u64)>& visit) const;

private:
    static constexpr int kFirstBits = 10;
    static constexpr u32 kLongestInline = 15;
    static constexpr u64 kLong = u64(0xFF) << 56;
    static constexpr std::array<u8, 32> kMasks = {255, 255, 255, 255, 255, 255, 255, 255,
                                                  255, 255, 255, 255, 255, 255, 255, 255};

    // For a short word, `low` and `high` hold its bytes, padded with zeros, and its size in the
    // last byte. For a long word, `low` is its hash, and `high` is `kLong` plus its offset in a
    // buffer. A count of 0 marks an empty slot.
    struct Slot {
        u64 low;
        u64 high;
        u64 count;

        bool is_long() const { return high >= kLong; }
        u64 hash() const { return mix(mix(0, low), std::min(high, kLong)); }
        std::string_view word(const Buffer<char>& text) const;
    };

    static u64 put(Buffer<char>& text, std::string_view word);

    TOKENLOOM_INLINE void enqueue(const Slot& entry) {
        const u64 hash = entry.hash();
        prefetch(&slots_[hash >> shift_]);
        hashes_[queued_] = hash;
        queue_[queued_++] = entry;
        if (queued_ == queue_.size()) {
            flush();
        }
    }

    void insert(const Slot& entry, u64 hash, const Buffer<char>& text);
    void reserve(size_t size);
    void resize(int bits);

    Buffer<Slot> slots_;
    Buffer<char> long_text_;
    int shift_ = 0;
    size_t size_ = 0;

    std::array<Slot, 128> queue_;
    std::array<u64, 128> hashes_;
    Buffer<char> queued_text_;
    size_t queued_ = 0;
};

}  // namespace tokenloom::training
