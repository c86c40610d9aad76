#pragma once

#include "engine/word_cache.h"

namespace tokenloom {

// The short words that are exactly one token, which is nine in ten words of English or code. It is
// read-only, so threads and processes share it, and none of them runs the model on these words.
//
// It need not hold every such word: a bucket that is full turns away the later, rarer tokens, and
// one can be hidden by another in its bucket that has the same first eight bytes.
class VocabularyWords {
public:
    // An empty table.
    VocabularyWords() : buckets_(Table<Bucket>::of(std::vector<Bucket>(1))) {}

    // Asks `model` about the text of each of `pieces`. The model sees `prefix` before each word.
    VocabularyWords(const Model& model, const Pieces& pieces, std::string_view prefix);

    TOKENLOOM_INLINE void prefetch_bucket(u64 hash) const { prefetch(&bucket_of(hash)); }

    // The first lane of the word's Value, or 0 if the word is not here. It takes no branch.
    TOKENLOOM_INLINE u32 find(const Key& key, u64 hash) const {
        const Entry wanted = entry_for(key, 0);
        const Entry* const entries = bucket_of(hash).entries;
        const auto starts_alike = [&](size_t slot) { return size_t(entries[slot].low == key.low); };
        const Entry& entry = entries[starts_alike(1) | starts_alike(2) * 2 | starts_alike(3) * 3];
        const u64 difference = (entry.low ^ wanted.low) | ((entry.high ^ wanted.high) & ~kId);
        return choose(difference == 0, u32(entry.high >> 32), 0u);
    }

    // The hash under which a key is found. A fragment has the tokens of the same word here.
    static u64 hash_of(const Key& key) { return Key{key.low, key.high & ~Key::kFragment}.hash(); }

    void fields(auto& image) { image(buckets_); }

private:
    static constexpr size_t kLongest = 12;
    static constexpr u64 kId = u64(kNoId) << 32;

    // Twelve bytes of text, and then a lane, which has the text's size and the id.
    struct Entry {
        u64 low;
        u64 high;
    };
    struct alignas(64) Bucket {
        Entry entries[4];
    };

    static Entry entry_for(const Key& key, u32 id) {
        const u32 size = u32(key.high >> 56 & 15);
        return {key.low, u32(key.high) | u64(id | size << kIdBits | 1 << Value::kCountShift) << 32};
    }

    const Bucket& bucket_of(u64 hash) const { return buckets_[reduce(hash, u32(buckets_.size()))]; }

    Table<Bucket> buckets_;
};

}  // namespace tokenloom
