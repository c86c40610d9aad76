// Extended grapheme clusters, by the rules of Unicode's UAX #29.
#pragma once

#include "normalizers/rule.h"

namespace tokenloom::grapheme {

// A character's class is one of these kinds, and flags for Indic conjuncts.
enum Kind : u8 {
    kOther,
    kCr,
    kLf,
    kControl,
    kExtend,
    kZwj,
    kRegional,
    kPrepend,
    kSpacingMark,
    kL,
    kV,
    kT,
    kLv,
    kLvt,
    kPictograph,
};
constexpr u8 kKindBits = 15, kConsonant = 16, kLinker = 32, kConjunctExtend = 64;

// Two characters can be in one cluster only if one of them joins the other. Where either could be
// the one, it is the rarer, so that the common characters of each script join nothing.
inline u8 joining(u8 char_class) {
    switch (char_class & kKindBits) {
        case kCr:
        case kPrepend:
        case kL:
            return kJoinsNext;
        case kExtend:
        case kZwj:
            return kJoinsPrevious | kJoinsNext;
        case kRegional:
        case kSpacingMark:
        case kV:
        case kT:
            return kJoinsPrevious;
        default:
            return char_class & (kLinker | kConjunctExtend) ? kJoinsPrevious | kJoinsNext : 0;
    }
}

// One cluster as it grows. `takes` is given each next character, and says whether it belongs.
class Cluster {
public:
    explicit Cluster(u8 first) { note(first); }

    bool takes(u8 char_class) {
        const bool joined = joins(char_class);
        note(char_class);
        return joined;
    }

private:
    bool joins(u8 char_class) const {
        const u8 kind = char_class & kKindBits;
        if (is_control(last_) || is_control(kind)) {
            return last_ == kCr && kind == kLf;
        }
        const bool hangul =
            (last_ == kL && (kind == kL || kind == kV || kind == kLv || kind == kLvt)) ||
            ((last_ == kLv || last_ == kV) && (kind == kV || kind == kT)) ||
            ((last_ == kLvt || last_ == kT) && kind == kT);
        return hangul || kind == kExtend || kind == kZwj || kind == kSpacingMark ||
               last_ == kPrepend || (linked_ && char_class & kConsonant) ||
               (emoji_joined_ && kind == kPictograph) || (half_flag_ && kind == kRegional);
    }

    void note(u8 char_class) {
        last_ = char_class & kKindBits;
        const bool extends_conjunct = in_conjunct_ && char_class & (kLinker | kConjunctExtend);
        linked_ = extends_conjunct && (linked_ || char_class & kLinker);
        in_conjunct_ = extends_conjunct || char_class & kConsonant;
        emoji_joined_ = in_emoji_ && last_ == kZwj;
        in_emoji_ = last_ == kPictograph || (in_emoji_ && last_ == kExtend);
        half_flag_ = last_ == kRegional && !half_flag_;
    }

    static bool is_control(u8 kind) { return kind == kCr || kind == kLf || kind == kControl; }

    u8 last_ = kOther;
    bool in_conjunct_ = false;
    bool linked_ = false;
    bool in_emoji_ = false;
    bool emoji_joined_ = false;
    bool half_flag_ = false;
};

}  // namespace tokenloom::grapheme
