#include "engine/vocabulary_words.h"

#include "base/utf8.h"

namespace tokenloom {
namespace {

// The id of the one token that covers all of a word, or kNoId.
u32 only_token(std::span<const Token> tokens, size_t size) {
    const bool is_whole = tokens.size() == 1 && tokens[0].begin == 0 && tokens[0].end == size;
    return is_whole ? tokens[0].id : kNoId;
}

// For each text its only token, if it has the same one as a word and as a fragment.
std::vector<u32> only_tokens(const Model& model, std::span<const std::string_view> texts) {
    constexpr size_t kAtOnce = 2048;
    const std::unique_ptr<Model::Worker> worker = model.worker(best_tier());
    std::vector<u32> ids;
    ids.reserve(texts.size());
    std::vector<Word> words;
    Encoded encoded;
    for (size_t first = 0; first < texts.size(); first += kAtOnce) {
        checkpoint();
        const std::span some = texts.subspan(first, std::min(kAtOnce, texts.size() - first));
        const size_t ways = model.tells_fragments_apart() ? 2 : 1;
        words.clear();
        for (size_t index = 0; index < some.size() * ways; ++index) {
            words.push_back({some[index / ways], index % ways == 1});
        }
        encoded.reset(words.size());
        worker->encode(words, 0, encoded);
        for (size_t index = 0; index < some.size(); ++index) {
            const u32 id = only_token(encoded[index * ways], some[index].size());
            const u32 other = only_token(encoded[index * ways + ways - 1], some[index].size());
            ids.push_back(id == other ? id : kNoId);
        }
    }
    return ids;
}

}  // namespace

VocabularyWords::VocabularyWords(const Model& model, const Pieces& pieces,
                                 std::string_view prefix) {
    // A model may read a little past a word, so the texts are copied into a buffer with slack.
    Buffer<char> bytes;
    bytes.room(pieces.size() * (prefix.size() + kLongest));
    std::vector<std::string_view> texts;
    for (u32 id = 0; id < pieces.size(); ++id) {
        const std::string_view piece = pieces.has(id) ? pieces[id] : "";
        if (piece.size() <= prefix.size() || piece.size() > prefix.size() + kLongest ||
            !piece.starts_with(prefix) || !utf8::is_valid(piece)) {
            continue;
        }
        // A word that starts with the prefix does not get another.
        if (prefix.empty() || !piece.substr(prefix.size()).starts_with(prefix)) {
            texts.emplace_back(bytes.end(), piece.size());
            piece.copy(bytes.extend(piece.size()), piece.size());
        }
    }
    const std::vector<u32> ids = only_tokens(model, texts);

    const auto key_at = [&](size_t index) {
        const std::string_view word = texts[index].substr(prefix.size());
        Key key{0, u64(word.size()) << 56};
        word.copy(reinterpret_cast<char*>(&key), word.size());
        return key;
    };
    // Three slots for two words leave out about one word in twelve.
    const size_t count = ids.size() - size_t(std::count(ids.begin(), ids.end(), kNoId));
    Slab<Bucket> buckets(count * 3 / 8 + 1);
    std::vector<u8> filled(buckets.size());
    for (size_t index = 0; index < ids.size(); ++index) {
        const Key key = key_at(index);
        const u32 at = reduce(key.hash(), u32(buckets.size()));
        if (ids[index] != kNoId && filled[at] < std::size(Bucket().entries)) {
            buckets[at].entries[filled[at]++] = entry_for(key, ids[index]);
        }
    }
    buckets_ = Table<Bucket>::of(std::move(buckets));
}

}  // namespace tokenloom
