// The loops that are written once (in simd/loops) and compiled for each kind of CPU.
#pragma once

#include <string_view>
#include <vector>

#include "base/byte_set.h"
#include "base/code_table.h"
#include "simd/grammar.h"
#include "simd/merge_state.h"

namespace tokenloom {

// Text given to these lies in a `Buffer`, and so do their outputs, unless a comment says otherwise.
struct Tier {
    std::string_view name;
    // Whether split patterns may use their scanners. Tests turn this off to reach the DFA.
    bool scans;

    // UTF-8 from a caller's units. These return the end of what they wrote, or null if one of the
    // units is a surrogate.
    char* (*from_latin1)(const u8* units, size_t count, char* out);
    char* (*from_ucs2)(const u16* units, size_t count, char* out);
    char* (*from_ucs4)(const u32* units, size_t count, char* out);

    bool (*is_utf8)(const char* text, size_t size);

    // The first place from `at` on where a match could start, or `size`.
    u32 (*find)(const LeadingBytes& leading, const char* text, u32 at, u32 size);

    // Copies `text`, with each ASCII byte replaced by its entry in `table`. Lists the places that
    // then hold 0xC0 or more, as every longer character's first byte does, and returns the list's
    // end.
    u32* (*translate)(const u8* table, const char* text, u32 size, char* out, u32* places);

    // Gives each byte the class of its character. `places` is room for one place in two bytes.
    void (*classify)(const CodeTable& table, const char* text, u32 size, char* classes,
                     u32* places);

    // Lists the starts of words, from the one at `at` on. Returns the start of the first word
    // that it leaves to the DFA, or `size`.
    u32 (*scan_pattern)(Grammar grammar, const Classified& text, u32 at, u32*& starts);

    // Lists the starts and ends of words, and returns their number.
    size_t (*scan_words)(const Classified& text, u32* starts, u32* ends);

    // Lists 0 and the edges of runs of letters, leaving out those between `joined` bytes.
    u32* (*scan_fragments)(const BytePairs& joined, const char* text, u32 size, u32* starts);

    void (*merge_narrow)(const MergeTable& table, std::span<NarrowWord> words,
                         MergeScratch& scratch);
    void (*merge_wide)(const MergeTable& table, std::span<WideWord> words, MergeScratch& scratch);
    void (*merge_long)(const MergeTable& table, LongWord& word, Dropout dropout);
};

// Each is null where the build or the CPU cannot run it.
const Tier* portable_tier();
const Tier* avx2_tier();
const Tier* avx512_tier();
const Tier* neon_tier();

// The tiers that run here, the best first.
const std::vector<Tier>& available_tiers();

const Tier& best_tier();
const Tier& tier_named(std::string_view name);

}  // namespace tokenloom
