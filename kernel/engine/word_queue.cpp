#include "engine/word_queue.h"

namespace tokenloom {
namespace {

// For each size of word, how 16 bytes of text become its key: a mask for the word's own bytes, and
// the size and tag to put after them.
struct alignas(32) KeyShape {
    u8 kept[16];
    u8 added[16];
};

constexpr auto key_shapes(u64 tag) {
    std::array<KeyShape, Key::kLongestShort + 1> shapes{};
    for (size_t size = 0; size < shapes.size(); ++size) {
        std::fill_n(shapes[size].kept, size, 0xFF);
        shapes[size].added[15] = u8(size | tag >> 56);
    }
    return shapes;
}

constexpr auto kWordShapes = key_shapes(0);
constexpr auto kFragmentShapes = key_shapes(Key::kFragment);

// Compilers make this one vector operation of each kind.
TOKENLOOM_INLINE void make_key(const char* word, const KeyShape& shape, Key* key) {
    u8 bytes[16];
    std::memcpy(bytes, word, sizeof bytes);
    for (size_t at = 0; at < sizeof bytes; ++at) {
        bytes[at] = (bytes[at] & shape.kept[at]) | shape.added[at];
    }
    std::memcpy(key, bytes, sizeof bytes);
}

}  // namespace

WordQueue::WordQueue(const EngineParts& parts, WordCache& cache)
    : worker_(parts.model->worker(*parts.pipeline->tier)),
      sequential_(dynamic_cast<SequentialWorker*>(worker_.get())),
      prefix_(parts.word_prefix),
      fragment_tag_(parts.model->tells_fragments_apart() ? Key::kFragment : 0),
      vocabulary_(parts.words),
      cache_(cache) {}

size_t WordQueue::add_short(const char* text, const Spans& spans, size_t first, bool fragments) {
    const size_t most = std::min<size_t>(spans.count - first, kCapacity - size_);
    const u32* const starts = spans.starts + first;
    const u32* const ends = spans.ends + first;
    const KeyShape* const shapes =
        (fragments && fragment_tag_ ? kFragmentShapes : kWordShapes).data();
    Key* const keys = &keys_[size_];
    size_t count = 0;
    for (; count < most; ++count) {
        const u32 size = ends[count] - starts[count];
        if (size > Key::kLongestShort) [[unlikely]] {
            break;
        }
        make_key(text + starts[count], shapes[size], keys + count);
    }
    size_ += u32(count);
    return count;
}

void WordQueue::park(const Word& word, const Key& key) {
    long_words_.push_back({key, long_bytes_.size(), u32(word.text.size()), size_, word});
    long_bytes_.append(word.text.data(), word.text.size());
    keys_[size_++] = {0, Key::kLong};
}

void WordQueue::add_long(std::string_view word, bool fragment) {
    Key key{};
    if (word.size() <= WordCache::kLongestWord) {
        key = {hash_bytes(word), Key::kLong | (fragment ? fragment_tag_ : 0) | word.size()};
        cache_.prefetch_bucket(key.hash());
    }
    park({word, fragment}, key);
}

void WordQueue::add_uncached(const Word& word) {
    park(word, {});
}

void WordQueue::look_in_front() {
    constexpr size_t kAhead = 96;
    constexpr size_t kFew = 32;
    const WordCache::Front front = cache_.front();
    const auto ask = [&](size_t index) { prefetch(guesses_[index] = &front[keys_[index].hash()]); };
    const auto probe = [&](size_t index) {
        const Entry& entry = *guesses_[index];
        values_[index] = entry.value;
        is_missing_[index] = !(entry.key == keys_[index]);
    };
    const size_t size = size_;
    const size_t ahead = std::min(size, kAhead);
    for (size_t index = 0; index < ahead; ++index) {
        ask(index);
    }
    // A short text has too few words to overlap their loads. So those of the next step start now.
    for (size_t index = 0; size <= kFew && index < size; ++index) {
        vocabulary_.prefetch_bucket(VocabularyWords::hash_of(keys_[index]));
    }
    for (size_t index = 0; index < size - ahead; ++index) {
        ask(index + ahead);
        probe(index);
    }
    for (size_t index = size - ahead; index < size; ++index) {
        probe(index);
    }
    for (const LongWord& next : long_words_) {
        is_missing_[next.index] = false;
    }
}

// This and the next step strike what they find from the missing words, and copy it to the small
// table that `look_in_front` reads.
void WordQueue::look_in_vocabulary() {
    const std::span missing(missing_.data(), missing_count_);
    for (const u32 index : missing) {
        vocabulary_.prefetch_bucket(VocabularyWords::hash_of(keys_[index]));
    }
    const WordCache::Front front = cache_.front();
    size_t left = 0;
    for (const u32 index : missing) {
        const Key key = keys_[index];
        const u32 lane = vocabulary_.find(key, VocabularyWords::hash_of(key));
        // To spare a branch, a word that is not found gets a front entry too, with no key.
        const Value value{{lane, 0, 0, 0}};
        front[key.hash()] = {{key.low, choose(lane != 0, key.high, u64(0))}, value};
        values_[index] = value;
        missing_[left] = index;
        left += lane == 0;
    }
    missing_count_ = left;
}

void WordQueue::look_behind() {
    const std::span missing(missing_.data(), missing_count_);
    for (const u32 index : missing) {
        cache_.prefetch_bucket(keys_[index].hash());
    }
    for (size_t number = 0; number < missing.size(); ++number) {
        prefetch(guesses_[number] = &cache_.guess(keys_[missing[number]].hash()));
    }
    const WordCache::Front front = cache_.front();
    size_t left = 0;
    for (size_t number = 0; number < missing.size(); ++number) {
        const u32 index = missing[number];
        const Entry& entry = *guesses_[number];
        front[keys_[index].hash()] = entry;
        values_[index] = entry.value;
        missing_[left] = index;
        left += !(entry.key == keys_[index]);
    }
    missing_count_ = left;
}

void WordQueue::list_missing() {
    std::fill_n(&is_missing_[size_], 64, false);
    u32* end = missing_.data();
    for (u32 first = 0; first < size_; first += 64) {
        u64 bits = 0;
        for (u32 at = 0; at < 64; at += 8) {
            bits |= load<u64>(&is_missing_[first + at]) * 0x0102040810204080 >> 56 << at;
        }
        for (; bits; bits &= bits - 1) {
            *end++ = first + u32(std::countr_zero(bits));
        }
    }
    missing_count_ = size_t(end - missing_.data());
}

TOKENLOOM_INLINE void WordQueue::settle(u32 index, const Entry& entry) {
    values_[index] = entry.value;
    if (entry.value.kind() == Value::kPending) {
        waiting_.push_back({index, entry.value.spill_at()});
    }
}

// A new word gets its entry at once, so that its repeats wait for the same work.
TOKENLOOM_INLINE void WordQueue::add_fresh(u32 index, const Word& word, Entry* entry) {
    const u32 number = u32(words_.size());
    if (entry) {
        entry->value = {{Value::kPending << Value::kCountShift, number, 0, 0}};
    }
    words_.push_back(word);
    fresh_.push_back({entry, entry && entry->key.high & Key::kLong ? word.text : "", {}});
    waiting_.push_back({index, number});
}

// A long word's key is only a hash, so a hit counts once the texts have been compared.
void WordQueue::settle_long() {
    for (LongWord& next : long_words_) {
        next.word.text = {long_bytes_.data() + next.at, next.size};
        prefetch(&cache_.guess(next.key.hash()));
    }
    for (const LongWord& next : long_words_) {
        const Entry& entry = cache_.guess(next.key.hash());
        if (next.key.high && entry.key == next.key) {
            prefetch(cache_.text_of(entry.value, next.size));
        }
    }
    for (const LongWord& next : long_words_) {
        const Entry* const entry = next.key.high ? cache_.find(next.key) : nullptr;
        if (!entry) {
            add_fresh(next.index, next.word, next.key.high ? cache_.add(next.key) : nullptr);
        } else if (entry->value.kind() == Value::kPending
                       ? words_[entry->value.spill_at()].text == next.word.text
                       : cache_.is_for(entry->value, next.word.text)) {
            settle(next.index, *entry);
        } else {
            add_fresh(next.index, next.word, nullptr);
        }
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

void WordQueue::check_vocabulary() const {
    const auto is_missing = [](const Token& token) { return token.id == kNoId; };
    if (std::none_of(encoded_.tokens.begin(), encoded_.tokens.end(), is_missing)) {
        return;
    }
    OutOfVocabulary first{kCapacity, {}};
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
    check_vocabulary();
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
            sequential_->restart();
        }
        if (index == size_) {
            break;
        }
        const bool is_long = keys_[index].high & Key::kLong;
        long_word += is_long;
        if (!sequential_->accept(cache_.lanes_of(values_[index]))) {
            encoded_.tokens.clear();
            sequential_->encode_in_turn(
                is_long ? long_word[-1].word.text : keys_[index].short_text(), encoded_.tokens);
            values_[index] = cache_.pack({encoded_.tokens.data(), encoded_.tokens.size()}, {});
        }
    }
}

const Value* WordQueue::resolve(double dropout) {
    look_in_front();
    list_missing();
    look_in_vocabulary();
    look_behind();
    settle_long();
    for (const u32 index : std::span(missing_.data(), missing_count_)) {
        const Key& key = keys_[index];
        if (const Entry* entry = cache_.find(key)) {
            settle(index, *entry);
        } else {
            add_fresh(index, {key.short_text(), (key.high & Key::kFragment) != 0}, cache_.add(key));
        }
    }
    if (!words_.empty()) {
        encode_fresh(dropout);
    }
    if (sequential_) {
        settle_in_turn();
    }
    return values_.data();
}

void WordQueue::clear() {
    size_ = 0;
    long_words_.clear();
    long_bytes_.clear();
    words_.clear();
    fresh_.clear();
    waiting_.clear();
    restarts_.clear();
}

}  // namespace tokenloom
