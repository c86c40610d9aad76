#pragma once

#include <string_view>
#include <vector>

#include "vocabulary/pieces.h"

namespace tokenloom {

// A token's place in its document, in characters.
struct Offset {
    i32 begin;
    i32 end;
};

// Takes the spaces at the ends of tokens out of their offsets. "Ġ" counts as a space.
class Trimming {
public:
    struct Spaces {
        u32 leading = 0;
        u32 trailing = 0;
    };

    Trimming() = default;

    // One round for each of `keeps_first_space`. `pieces` are as in their file.
    // The token `unknown_id`, unless that is kNoId, has the spaces of the text that it covers.
    Trimming(const Pieces& pieces, std::vector<bool> keeps_first_space, u32 unknown_id);

    bool is_active() const { return !rounds_.empty(); }
    bool reads_text() const { return unknown_id_ != kNoId; }
    u32 unknown_id() const { return unknown_id_; }

    static Spaces spaces_of(std::string_view token);
    Spaces spaces_of(u32 id) const { return id < spaces_.size() ? spaces_[id] : Spaces{}; }

    TOKENLOOM_INLINE void trim(Offset& offset, Spaces spaces, bool is_first) const {
        for (const bool keeps_first_space : rounds_) {
            const bool keeps =
                keeps_first_space && spaces.leading == 1 && (is_first || offset.begin == 0);
            offset.begin =
                i32(std::min<i64>(i64(offset.begin) + (keeps ? 0 : spaces.leading), offset.end));
            if (u32(offset.end) >= spaces.trailing) {
                offset.end = std::max(offset.end - i32(spaces.trailing), offset.begin);
            }
        }
    }

    void fields(auto& image) { image(rounds_, spaces_, unknown_id_); }

private:
    std::vector<u8> rounds_;
    Table<Spaces> spaces_;
    u32 unknown_id_ = kNoId;
};

}  // namespace tokenloom
