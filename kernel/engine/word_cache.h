#pragma once

#include <bit>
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
//
// A random load from a large table costs as much as all the other work for a word. So most words
// are found among the copies in `front`, which takes at most a megabyte. Behind it, entries lie
// in the order in which they came, and a compact index leads to them.
class WordCache {
public:
    struct alignas(32) Entry {
        Key key;
        Value value;
    };

    // The longest word that is worth keeping.
    static constexpr u32 kLongestWord = 160;

    // The most entries that may be added between two calls of `tidy`.
    static constexpr size_t kMostAdded = 4096;

    WordCache() { allocate(0); }

    struct Front {
        Entry* entries;
        size_t mask;
        Entry& operator[](u64 hash) const { return entries[hash >> (64 - kFrontBits) & mask]; }
    };
    Front front() const { return {front_.data(), front_.size() - 1}; }

    // A look-up in three steps, so that those of many words can overlap.
    TOKENLOOM_INLINE void prefetch_bucket(u64 hash) const { prefetch(&bucket_of(hash)); }
    // The entry that probably has the key, or else one with another key. It takes no branch.
    TOKENLOOM_INLINE const Entry& guess(u64 hash) const {
        const Bucket& bucket = bucket_of(hash);
        const u64 matches = bucket.matches(tag_of(hash));
        return entries_[choose(matches != 0, bucket.number(matches), 0u)];
    }
    // Null if the key is not there.
    TOKENLOOM_INLINE Entry* find(const Key& key) const {
        const Bucket& bucket = bucket_of(key.hash());
        for (u64 matches = bucket.matches(tag_of(key.hash())); matches; matches &= matches - 1) {
            if (Entry& entry = entries_[bucket.number(matches)]; entry.key == key) {
                return &entry;
            }
        }
        return nullptr;
    }

    TOKENLOOM_INLINE Entry* add(const Key& key) {
        bucket_of(key.hash()).add(tag_of(key.hash()), u32(used_));
        entries_[used_].key = key;
        return &entries_[used_++];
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

    // Makes `tidy` also start over once the cache holds `bytes` more than now.
    void limit_growth(size_t bytes) { ceiling_ = held() + bytes; }
    // The most that it has held, which is the memory that it has touched.
    size_t most_held() const { return std::max(most_held_, held()); }
    void free_growth() { ceiling_ = SIZE_MAX; }

private:
    static constexpr int kFrontBits = 15;
    static constexpr u64 kOnes = 0x0101010101010101;

    // The numbers of up to eight entries, newest first, with a byte of each one's hash.
    struct alignas(32) Bucket {
        u64 tags;
        u8 numbers[8 * 3];

        // The top bit of each byte that has this tag, and now and then of a later byte too.
        TOKENLOOM_INLINE u64 matches(u8 tag) const {
            const u64 difference = tags ^ tag * kOnes;
            return (difference - kOnes) & ~difference & kOnes << 7;
        }
        TOKENLOOM_INLINE u32 number(u64 matches) const {
            const size_t lane = size_t(std::countr_zero(matches | u64(1) << 63)) / 8;
            return load<u32>(reinterpret_cast<const u8*>(this) + sizeof tags - 1 + 3 * lane) >> 8;
        }
        // A full bucket forgets its oldest entry.
        TOKENLOOM_INLINE void add(u8 tag, u32 number) {
            tags = tags << 8 | tag;
            u64 words[3];
            std::memcpy(words, numbers, sizeof words);
            store(numbers, words[0] << 24 | number);
            store(numbers + 8, words[1] << 24 | words[0] >> 40);
            store(numbers + 16, words[2] << 24 | words[1] >> 40);
        }
    };

    static u8 tag_of(u64 hash) { return u8(hash >> 34); }
    Bucket& bucket_of(u64 hash) const { return buckets_[hash >> shift_]; }

    size_t held() const {
        return used_ * sizeof(Entry) + buckets_.size() * sizeof(Bucket) + kept_ * sizeof(u32);
    }
    void allocate(size_t limit);
    void start_over();
    void make_index(size_t buckets);

    size_t limit_ = 0;
    size_t most_held_ = 0;
    size_t ceiling_ = SIZE_MAX;
    Slab<Entry> front_;
    Slab<Entry> entries_;  // The first has no key.
    size_t used_ = 0;
    Slab<Bucket> buckets_;
    int shift_ = 0;
    Buffer<u32> spill_;
    size_t kept_ = 0;
};

}  // namespace tokenloom
