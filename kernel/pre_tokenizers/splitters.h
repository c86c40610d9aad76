// The stages that split text into words.
#pragma once

#include <optional>

#include "regex/search.h"
#include "simd/grammar.h"
#include "text/stage.h"

namespace tokenloom {

// What becomes of a pattern's matches.
enum class Behavior : u8 { kIsolated, kRemoved, kContiguous, kMergedWithPrevious, kMergedWithNext };

// A quicker way to the same split.
struct Scanner {
    Grammar grammar;
    CodeTable classes;
};

class PatternSplitter final : public Stage {
public:
    // With `invert`, what lies between the matches takes their role.
    PatternSplitter(Regex regex, Behavior behavior, bool invert, std::optional<Scanner> scanner);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override {
        return regex_.restarts_between(before, after);
    }

private:
    Spans search(const Text& text, StageScratch& scratch) const;
    Spans scan(const Text& text, StageScratch& scratch) const;

    Regex regex_;
    Behavior behavior_;
    bool invert_;
    std::optional<Scanner> scanner_;
};

// Splits where the script changes. Characters of script 0 stay with the word before them.
class ScriptSplitter final : public Stage {
public:
    explicit ScriptSplitter(CodeTable scripts) : scripts_(std::move(scripts)) {}

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override {
        return scripts_[before] && scripts_[after];
    }

private:
    CodeTable scripts_;
};

// Splits after every so many characters.
class LengthSplitter final : public Stage {
public:
    explicit LengthSplitter(size_t length) : length_(length) {
        require(length > 0, "pieces of a fixed length need a length above 0");
    }

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t, char32_t) const override { return false; }

private:
    size_t length_;
};

}  // namespace tokenloom
