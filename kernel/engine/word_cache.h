#pragma once

#include <span>

#include "base/buffer.h"
#include "base/hash.h"
#include "models/model.h"

namespace tokenloom {

// A word of up to 15 bytes, then zeros, with its size in the top byte. For a longer word, a hash
// and its size. No key is all zeros.
struct Key {
    static constexpr u32 kLongestShort = 15;
    static constexpr u64 kLong = u64(0x10) << 56;
    static constexpr u64 kFragment = u64(0x20) << 56;

    u64 low;
    u64 high;

    bool operator==(const Key& other) const {
        return ((low ^ other.low) | (high ^ other.high)) == 0;
    }
    u64 hash() const { return low * kOddA + high * kOddB; }
    std::string_view short_text() const {
        return {reinterpret_cast<const char*>(this), high >> 56 & 15};
    }
};

// A word's tokens. Each takes a lane: its id, and above that its size in bytes. Up to four are
// held here, with their number in the top bits of the first lane. Others are spilled.
struct Value {
    static constexpr u32 kCountShift = 29;
    static constexpr u32 kSpilled = 5;
    // Spilled, and followed by each token's first and last position, which sizes could not tell.
    static constexpr u32 kSpilledWithSpans = 6;
    static constexpr u32 kPending = 7;

    u32 lanes[4];

    u32 kind() const { return lanes[0] >> kCountShift; }
    u32 spill_at() const { return lanes[1]; }
    u32 spill_count() const { return lanes[2]; }

    static u32 id_in(u32 lane) { return lane & kNoId; }
    static u32 size_in(u32 lane) { return u8(lane >> kIdBits); }
};

// One thread's memory of the words that it has encoded. It grows with them, up to a limit in bytes,
// and starts over when it is full.
class WordCache {
public:
    struct alignas(32) Entry {
        Key key;
        Value value;
    };

    // The longest word that is worth keeping.
    static constexpr u32 kLongestWord = 160;

    // A key that no word has, and that is always in `parking()`, with no tokens.
    static constexpr Key kParked{0, ~u64(0)};

    WordCache() { allocate(kFewestEntries); }

    // Where a key is, unless another took that place first. Frequent words come early, so they are.
    struct Homes {
        Entry* entries;
        int shift;
        Entry* of(const Key& key) const { return entries + (key.hash() >> shift); }
    };
    Homes homes() const { return homes_; }
    Entry* parking() const { return homes_.entries - 1; }

    // The entry with this key, else a vacant one, else null.
    TOKENLOOM_INLINE Entry* find(const Key& key) const {
        Entry* entry = homes_.of(key);
        for (const Entry* end = entry + kReach; entry < end; ++entry) {
            if ((entry->key == key) | (entry->key.high == 0)) {
                return entry;
            }
        }
        return nullptr;
    }

    void claim(Entry& vacant, const Key& key) {
        vacant.key = key;
        ++used_;
    }

    // Packs tokens. `long_text`, if given, is spilled just before them, for `is_for`.
    Value pack(std::span<const Token> tokens, std::string_view long_text);

    bool is_for(const Value& value, std::string_view long_text) const {
        return std::memcmp(text_of(value, long_text.size()), long_text.data(), long_text.size()) ==
               0;
    }
    const char* text_of(const Value& value, size_t size) const {
        return reinterpret_cast<const char*>(spilled(value)) - size;
    }

    const u32* spilled(const Value& value) const { return spill_.data() + value.spill_at(); }

    std::span<const u32> lanes_of(const Value& value) const {
        return value.kind() < Value::kSpilled ? std::span(value.lanes, value.kind())
                                              : std::span(spilled(value), value.spill_count());
    }

    // What was spilled after the last `keep_spilled` belongs to no entry.
    void keep_spilled() { kept_ = spill_.size(); }

    // Drops what is not kept, and grows or starts over. No entry or value stays valid.
    void tidy(size_t limit);

private:
    static constexpr size_t kFewestEntries = 64;
    static constexpr size_t kReach = 16;

    void allocate(size_t size);
    void grow(size_t size);

    Buffer<char> memory_;
    Homes homes_;
    size_t size_ = 0;
    size_t used_ = 0;
    Buffer<u32> spill_;
    size_t kept_ = 0;
};

}  // namespace tokenloom
