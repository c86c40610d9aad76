// What the SIMD scanners know about a text. compiler/scanners.py holds the pattern of each.
#pragma once

#include "base/basics.h"

namespace tokenloom {

enum class Grammar : u8 { kGpt2, kCl100k, kQwen, kO200k, kTekken, kDeepSeek, kWords };

// Bit numbers in a character's class, for the pattern grammars.
enum PatternBit {
    kLetter,
    kNumber,
    kSpace,
    kNewline,
    kUpper,  // For DeepSeek, the Han and kana that it splits off.
    kLower,
    kHard,  // Left to the DFA. Together with kLetter, a combining mark.
};

// The same for kWords. A word is a run of characters with no bit, or of characters with kOtherRun.
enum WordBit {
    kDropped,
    kAlone,
    kOpensWord,
    kOtherRun,
};

// Text with the class of its character beside each byte.
struct Classified {
    const char* bytes;
    const char* classes;
    u32 size;
};

}  // namespace tokenloom
