#include "engine/trimming.h"

#include "base/code_table.h"
#include "vocabulary/folding.h"

namespace tokenloom {

Trimming::Trimming(const Pieces& pieces, std::vector<bool> keeps_first_space, u32 unknown_id)
    : rounds_(keeps_first_space.begin(), keeps_first_space.end()) {
    if (is_active()) {
        unknown_id_ = unknown_id;
        std::vector<Spaces> spaces(pieces.size());
        for (const u32 id : pieces.ids()) {
            require(utf8::is_valid(pieces[id]), "a token is not valid UTF-8");
            spaces[id] = spaces_of(pieces[id]);
        }
        spaces_ = Table<Spaces>::of(std::move(spaces));
    }
}

Trimming::Spaces Trimming::spaces_of(std::string_view token) {
    Spaces spaces;
    u32 chars = 0;
    for (size_t at = 0; at < token.size(); ++chars) {
        const utf8::Char next = utf8::read(&token[at]);
        const bool is_space = is_white_space(next.code) || next.code == printable(' ');
        spaces.leading += is_space && spaces.leading == chars;
        spaces.trailing = is_space ? spaces.trailing + 1 : 0;
        at += next.size;
    }
    return spaces;
}

}  // namespace tokenloom
