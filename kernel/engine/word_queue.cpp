#include "engine/word_queue.h"

namespace tokenloom {
namespace {

// How many words are keyed, and their entries prefetched, before those are read.
constexpr u32 kProbeStep = 256;

// For each size, the bits of 16 bytes that belong to a word.
constexpr auto kKeyMasks = [] {
    std::array<Key, Key::kLongestShort + 1> masks{};
    for (size_t size = 1; size < masks.size(); ++size) {
        masks[size] = masks[size - 1];
        (size <= 8 ? masks[size].low : masks[size].high) |= u64(0xFF) << (size - 1) % 8 * 8;
    }
    return masks;
}();

}  // namespace

WordQueue::WordQueue(const Model& model, std::string_view prefix, WordCache& cache)
    : worker_(model.worker()),
      prefix_(prefix),
      fragment_tag_(model.tells_fragments_apart() ? Key::kFragment : 0),
      is_sequential_(model.is_sequential()),
      cache_(cache) {}

size_t WordQueue::add_short(const char* text, const Spans& spans, size_t first, bool fragments) {
    if (size_ - probed_ >= kProbeStep) {
        probe();
    }
    const size_t most = std::min<size_t>({spans.count - first, kCapacity - size_, kProbeStep});
    const u32* const starts = spans.starts + first;
    const u32* const ends = spans.ends + first;
    Key* const keys = &keys_[size_];
    Entry** const homes = &homes_[size_];
    const WordCache::Homes table = cache_.homes();
    const u64 tag = fragments ? fragment_tag_ : 0;
    size_t count = 0;
    for (; count < most; ++count) {
        const u64 size = ends[count] - starts[count];
        if (size > Key::kLongestShort) [[unlikely]] {
            break;
        }
        const char* const word = text + starts[count];
        const Key key{load<u64>(word) & kKeyMasks[size].low,
                      (load<u64>(word + 8) & kKeyMasks[size].high) | size << 56 | tag};
        keys[count] = key;
        prefetch(homes[count] = table.of(key));
    }
    size_ += u32(count);
    return count;
}

// A long word takes no part in the probe. Its place there holds a key that always hits.
void WordQueue::park(const Word& word, const Key& key) {
    long_words_.push_back({key, long_bytes_.size(), u32(word.text.size()), size_, word});
    long_bytes_.append(word.text.data(), word.text.size());
    keys_[size_] = WordCache::kParked;
    homes_[size_++] = cache_.parking();
}

void WordQueue::add_long(std::string_view word, bool fragment) {
    Key key{};
    if (word.size() <= WordCache::kLongestWord) {
        key = {hash_bytes(word), Key::kLong | (fragment ? fragment_tag_ : 0) | word.size()};
        prefetch(cache_.homes().of(key));
    }
    park({word, fragment}, key);
}

void WordQueue::add_uncached(const Word& word) {
    park(word, {});
}

void WordQueue::probe() {
    u32* miss = &misses_[missed_];
    for (u32 index = probed_, end = size_; index < end; ++index) {
        const Entry& entry = *homes_[index];
        values_[index] = entry.value;
        *miss = index;
        miss += !(entry.key == keys_[index]);
    }
    missed_ = u32(miss - misses_.data());
    probed_ = size_;
}

// A word that the cache lacks claims its entry at once, so that its repeats wait for the same work.
TOKENLOOM_INLINE void WordQueue::settle(u32 index, const Key& key, const Word& word, Entry* entry) {
    if (entry && entry->key.high != 0) {
        values_[index] = entry->value;
        if (entry->value.kind() == Value::kPending) {
            waiting_.push_back({index, entry->value.spill_at()});
        }
        return;
    }
    const u32 number = u32(words_.size());
    if (entry) {
        cache_.claim(*entry, key);
        entry->value = {{Value::kPending << Value::kCountShift, number, 0, 0}};
    }
    words_.push_back(word);
    fresh_.push_back({entry, entry && key.high & Key::kLong ? word.text : std::string_view(), {}});
    waiting_.push_back({index, number});
}

// A long word's key is only a hash, so a hit counts once the texts have been compared.
void WordQueue::settle_long() {
    for (LongWord& next : long_words_) {
        next.word.text = {long_bytes_.data() + next.at, next.size};
        const Entry& home = *cache_.homes().of(next.key);
        if (next.key.high && home.key == next.key) {
            prefetch(cache_.text_of(home.value, next.size));
        }
    }
    for (const LongWord& next : long_words_) {
        Entry* entry = next.key.high ? cache_.find(next.key) : nullptr;
        if (entry && entry->key.high != 0) {
            const bool is_same = entry->value.kind() == Value::kPending
                                     ? words_[entry->value.spill_at()].text == next.word.text
                                     : cache_.is_for(entry->value, next.word.text);
            entry = is_same ? entry : nullptr;
        }
        settle(next.index, next.key, next.word, entry);
    }
}

void WordQueue::add_prefixes() {
    size_t most = 0;
    for (const Word& word : words_) {
        most += prefix_.size() + word.text.size();
    }
    char* out = prefixed_.reset(most);
    prefix_sizes_.clear();
    for (Word& word : words_) {
        const std::string_view prefix = word.text.starts_with(prefix_) ? "" : prefix_;
        prefix_sizes_.push_back(u32(prefix.size()));
        char* const start = out;
        out = std::copy(word.text.begin(), word.text.end(),
                        std::copy(prefix.begin(), prefix.end(), out));
        word.text = {start, size_t(out - start)};
    }
}

// A token that is all prefix ends up with no bytes, and so gets the span of the first character.
void WordQueue::remove_prefixes() {
    for (size_t number = 0; number < words_.size(); ++number) {
        const u32 size = prefix_sizes_[number];
        words_[number].text.remove_prefix(size);
        for (Token& token : encoded_[number]) {
            token.begin -= std::min(token.begin, size);
            token.end -= std::min(token.end, size);
        }
    }
}

void WordQueue::check_spelled() const {
    const auto is_missing = [](const Token& token) { return token.id == kNoId; };
    if (std::none_of(encoded_.tokens.begin(), encoded_.tokens.end(), is_missing)) {
        return;
    }
    Unspellable first{kCapacity, {}};
    for (const auto [index, number] : waiting_) {
        const std::span<const Token> tokens = encoded_[number];
        const auto token = std::find_if(tokens.begin(), tokens.end(), is_missing);
        if (token != tokens.end() && index < first.index) {
            first = {index, std::string(words_[number].text.substr(token->begin,
                                                                   token->end - token->begin))};
        }
    }
    throw first;
}

void WordQueue::encode_fresh(double dropout) {
    if (!prefix_.empty()) {
        add_prefixes();
    }
    encoded_.reset(words_.size());
    worker_->encode({words_.data(), words_.size()}, dropout, encoded_);
    if (!prefix_.empty()) {
        remove_prefixes();
    }
    check_spelled();
    for (const bool cached : {true, false}) {
        for (size_t number = 0; number < fresh_.size(); ++number) {
            Fresh& fresh = fresh_[number];
            if (cached == (fresh.entry != nullptr)) {
                fresh.value = cache_.pack(encoded_[number], fresh.long_text);
                if (cached) {
                    fresh.entry->value = fresh.value;
                }
            }
        }
        if (cached) {
            cache_.keep_spilled();
        }
    }
    for (const auto [index, number] : waiting_) {
        values_[index] = fresh_[number].value;
    }
}

void WordQueue::settle_in_turn() {
    restarts_.push_back(kCapacity + 1);
    const u32* restart = restarts_.data();
    const LongWord* long_word = long_words_.data();
    for (u32 index = 0;; ++index) {
        for (; *restart == index; ++restart) {
            worker_->restart();
        }
        if (index == size_) {
            break;
        }
        const bool is_long = keys_[index] == WordCache::kParked;
        long_word += is_long;
        if (!worker_->accept(cache_.lanes_of(values_[index]))) {
            encoded_.tokens.clear();
            worker_->encode_in_turn(is_long ? long_word[-1].word.text : keys_[index].short_text(),
                                    encoded_.tokens);
            values_[index] = cache_.pack({encoded_.tokens.data(), encoded_.tokens.size()}, {});
        }
    }
}

const Value* WordQueue::resolve(double dropout) {
    probe();
    for (const u32 index : std::span(misses_.data(), missed_)) {
        const Key& key = keys_[index];
        settle(index, key, {key.short_text(), (key.high & Key::kFragment) != 0}, cache_.find(key));
    }
    settle_long();
    if (!words_.empty()) {
        encode_fresh(dropout);
    }
    if (is_sequential_) {
        settle_in_turn();
    }
    return values_.data();
}

void WordQueue::clear() {
    size_ = probed_ = missed_ = 0;
    long_words_.clear();
    long_bytes_.clear();
    words_.clear();
    fresh_.clear();
    waiting_.clear();
    restarts_.clear();
}

}  // namespace tokenloom
