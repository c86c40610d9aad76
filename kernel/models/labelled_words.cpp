#include "models/labelled_words.h"

#include "base/interrupt.h"

namespace tokenloom {

void LabelledWords::reset(std::span<const Word> words, const Trie& trie) {
    size_t most = 1;
    for (const Word& word : words) {
        most += word.text.size() + 1;
    }
    u32* const codes = labels.reset(most);
    u32* const places = positions.reset(most);
    u32* first = firsts_.reset(words.size() + 1);
    u32 count = 0;
    for (const Word& word : words) {
        *first++ = count;
        const std::string_view text = word.text;
        for (u32 at = 0; at < text.size(); ++count) {
            checkpoint_at(count);
            const utf8::Char next = utf8::read(&text[at]);
            codes[count] = trie.label_of(next.code);
            places[count] = at;
            at += next.size;
        }
        codes[count] = Trie::kEnd;
        places[count++] = u32(text.size());
    }
    *first = count;
    codes[count] = Trie::kEnd;
    labels.truncate(count);
}

}  // namespace tokenloom
