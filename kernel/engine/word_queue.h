#pragma once

#include <array>
#include <string>

#include "engine/request.h"
#include "models/sequential.h"

namespace tokenloom {

// The word at `index` in the queue holds text for which the vocabulary has no token.
struct OutOfVocabulary {
    u32 index;
    std::string text;
};

// Words on their way to their tokens. Each becomes a key, and is looked for in three places: the
// cache's front, the table of the vocabulary's words, and the rest of the cache. The model gets
// those that are in none. Each step handles many words, so that their memory loads overlap.
class WordQueue {
public:
    static constexpr u32 kCapacity = WordCache::kMostAdded;

    WordQueue(const EngineParts& parts, WordCache& cache);

    u32 size() const { return size_; }

    // Adds words from `first` on, until the queue is full or one is not short. Returns how many.
    size_t add_short(const char* text, const Spans& spans, size_t first, bool fragments);

    // Adds one word of any length, to a queue that is not full.
    void add_long(std::string_view word, bool fragment);
    void add_uncached(const Word& word);

    bool is_sequential() const { return sequential_; }
    // For a sequential model: the next to be added begins a word.
    void restart() { restarts_.push_back(size_); }

    // Finds the tokens of all the words.
    const Value* resolve(double dropout);

    void clear();

private:
    using Entry = WordCache::Entry;

    struct LongWord {
        Key key;  // All zeros if the cache is not to be asked.
        size_t at;
        u32 size;
        u32 index;
        Word word;
    };

    // A word for the model, and where its tokens are to be remembered, if anywhere.
    struct Fresh {
        Entry* entry;
        std::string_view long_text;
        Value value;
    };

    // The word at `index` has the tokens of this fresh word.
    struct Waiting {
        u32 index;
        u32 fresh;
    };

    void park(const Word& word, const Key& key);
    void list_missing();
    void look_in_front();
    void look_in_vocabulary();
    void look_behind();
    void settle(u32 index, const Entry& entry);
    void add_fresh(u32 index, const Word& word, Entry* entry);
    void settle_long();
    void encode_fresh(double dropout);
    void add_prefixes();
    void remove_prefixes();
    void check_vocabulary() const;
    void settle_in_turn();

    std::unique_ptr<Model::Worker> worker_;
    SequentialWorker* sequential_;  // The same worker, if the model is sequential.
    // The model sees each word with this before it, unless it starts with that already.
    std::string_view prefix_;
    u64 fragment_tag_;
    const VocabularyWords& vocabulary_;
    WordCache& cache_;

    u32 size_ = 0;
    alignas(64) std::array<Key, kCapacity + 1> keys_;  // The last is only slack.
    std::array<Value, kCapacity> values_;
    std::array<const Entry*, kCapacity> guesses_;  // For each word, and then for each miss.
    std::array<bool, kCapacity + 64> is_missing_;
    // The indices of the words that have not been found yet.
    std::array<u32, kCapacity> missing_;
    size_t missing_count_ = 0;

    Buffer<LongWord> long_words_;
    Buffer<char> long_bytes_;
    Buffer<Word> words_;
    Buffer<Fresh> fresh_;
    Buffer<Waiting> waiting_;
    Buffer<char> prefixed_;
    Buffer<u32> prefix_sizes_;
    Buffer<u32> restarts_;
    Encoded encoded_;
};

}  // namespace tokenloom
