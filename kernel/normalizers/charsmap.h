// SentencePiece's precompiled character maps.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/code_table.h"
#include "normalizers/rule.h"

namespace tokenloom {

// A double-array trie of byte strings, followed by their replacements, each ending in a NUL.
class Charsmap {
public:
    explicit Charsmap(std::string_view blob);

    struct Found {
        size_t chars;
        std::string_view replacement;
    };

    // The shortest or the longest key that `chars` starts with.
    std::optional<Found> find(std::span<const Traced> chars, bool longest) const;

    // Sorted: the characters that stand in some key after its first.
    std::vector<char32_t> later_chars() const;

private:
    // The node after `byte`, or 0. `unit` says whether a key ends there.
    size_t step(size_t node, u8 byte, u32& unit) const;
    std::string_view replacement_at(size_t node) const;

    std::vector<u32> units_;
    std::string replacements_;
};

// The map as tokenizers applies it. A grapheme cluster of under 6 bytes is replaced, whole, by what
// its shortest prefix maps to. Any other goes character by character.
class ClusterRule final : public Rule {
public:
    ClusterRule(Charsmap map, CodeTable grapheme_classes)
        : map_(std::move(map)), classes_(std::move(grapheme_classes)) {}

    void apply(const Segment& in, Segment& out) const override;
    bool is_contextual() const override { return true; }
    u8 joining(char32_t code) const override;
    bool moves_start() const override { return true; }

private:
    bool replace(std::span<const Traced> chars, Segment& out) const;

    Charsmap map_;
    CodeTable classes_;
};

// The map as sentencepiece applies it: the longest key first.
class LongestRule final : public Rule {
public:
    // An empty `blob` maps nothing.
    explicit LongestRule(std::string_view blob);

    void apply(const Segment& in, Segment& out) const override;
    bool is_contextual() const override { return true; }
    u8 joining(char32_t code) const override;

private:
    std::optional<Charsmap> map_;
    std::vector<char32_t> later_chars_;
};

}  // namespace tokenloom
