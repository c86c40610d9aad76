#pragma once

#include "models/model.h"

namespace tokenloom {

// Merges one long word in windows, which keep the work within the CPU's cache.
//
// Tokens are those of a word exactly if every two neighbours, merged on their own, stay those two.
// That holds within a window. So where two windows have a token in common, the tokens of the first
// up to that one, and of the second from there on, are right for both together.
class LongMerger {
public:
    LongMerger(const Tier& tier, const MergeTable& table) : tier_(tier), table_(table) {}

    // Appends the tokens. Their places count symbols, and their ids are symbols too.
    void merge(std::span<const u32> symbols, Dropout dropout, Buffer<Token>& tokens);

    // For a word that has become one token.
    u32 last_merge() const { return word_.last_merge; }

private:
    bool merge_in_windows(u32 size, Dropout dropout, Buffer<Token>& tokens);
    void merge_window(u32 first, u32 size, Dropout dropout);
    bool merge_small_windows(u32 first);

    const Tier& tier_;
    const MergeTable& table_;
    std::span<const u32> symbols_;
    // The symbols of the last window, and its tokens, whose places count from its start.
    std::span<const u32> window_;
    Buffer<Token> window_tokens_;
    bool tries_small_windows_ = true;
    LongWord word_;
    Buffer<WideWord> small_windows_;
    MergeScratch scratch_;
};

}  // namespace tokenloom
