// The stages that replace, add or strip text.
#pragma once

#include <string>

#include "base/byte_set.h"
#include "regex/search.h"
#include "text/stage.h"
#include "vocabulary/trie.h"

namespace tokenloom {

// Replaces each match. As in tokenizers, the new text has the offsets of the match's last
// character.
class Replace final : public Stage {
public:
    Replace(Regex regex, std::string content);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override {
        return regex_.restarts_between(before, after);
    }

private:
    Regex regex_;
    std::string content_;
};

// Puts a prefix before a text: always, or unless it is there, or that only at a document's start.
class Prepend final : public Stage {
public:
    enum class When : u8 { kAlways, kIfMissing, kIfMissingAtStart };

    Prepend(std::string prefix, When when);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override;

private:
    std::string prefix_;
    When when_;
};

// Takes a prefix off a text, if what follows starts with one of `starts` or is one of `wholes`.
class DropPrefix final : public Stage {
public:
    DropPrefix(std::string prefix, const Strings& starts, const Strings& wholes);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override;

private:
    std::string prefix_;
    Trie starts_;
    Trie wholes_;
    BytePairs neighbours_;
    ByteSet last_bytes_;  // Of `wholes`.
};

// Takes white space off the ends of a text.
class Strip final : public Stage {
public:
    Strip(bool left, bool right) : left_(left), right_(right) {}

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t) const override { return !is_white_space(before); }

private:
    bool left_;
    bool right_;
};

}  // namespace tokenloom
