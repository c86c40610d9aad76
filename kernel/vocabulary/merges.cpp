#include "vocabulary/merges.h"

#include <algorithm>

#include "base/interrupt.h"
#include "base/utf8.h"
#include "vocabulary/limits.h"

namespace tokenloom {
namespace {

constexpr size_t kBatch = 2048;

std::string merge_name(size_t index) {
    return "merge " + std::to_string(index + 1);
}

std::pair<std::string_view, std::string_view> pair_at(const Strings& names, size_t index,
                                                      bool joined) {
    if (!joined) {
        return {names[2 * index], names[2 * index + 1]};
    }
    const std::string_view line = names[index];
    const size_t space = line.find(' ');
    if (space == line.npos || line.find(' ', space + 1) != line.npos) {
        throw BadTable(merge_name(index) + ", " + quoted(line) +
                       ", is not two tokens with a space between them");
    }
    return {line.substr(0, space), line.substr(space + 1)};
}

}  // namespace

std::vector<Merge> merges_by_name(const Pieces& pieces, const Strings& names, bool joined,
                                  size_t prefix_size) {
    require(joined || names.size() % 2 == 0, "a merge must name two tokens");
    const size_t count = joined ? names.size() : names.size() / 2;
    std::vector<Merge> merges;
    merges.reserve(count);
    for (size_t first = 0; first < count; first += kBatch) {
        checkpoint();
        Strings wanted;
        for (size_t index = first; index < std::min(count, first + kBatch); ++index) {
            const auto [left, right] = pair_at(names, index, joined);
            wanted.push_back(left);
            wanted.push_back(right);
            wanted.open().append(left).append(right.substr(std::min(prefix_size, right.size())));
            wanted.close();
        }
        const std::vector<u32> ids = pieces.find_all(wanted);
        const size_t missing = std::find(ids.begin(), ids.end(), kNoId) - ids.begin();
        if (missing < ids.size()) {
            throw BadTable(merge_name(first + missing / 3) +
                           (missing % 3 == 2 ? " makes " : " names ") + quoted(wanted[missing]) +
                           ", which is not in the vocabulary");
        }
        for (size_t at = 0; at < ids.size(); at += 3) {
            merges.push_back({ids[at], ids[at + 1], ids[at + 2]});
        }
    }
    return merges;
}

std::vector<Merge> merges_by_splitting(const Pieces& pieces, std::span<const u32> targets) {
    // A look-up hashes the whole part, so parts of a size that no piece has are not looked up.
    std::vector<bool> has_size(kLongestToken + 1);
    for (const u32 id : pieces.ids()) {
        has_size[pieces[id].size()] = true;
    }
    std::vector<Merge> merges;
    size_t cuts = 0;
    for (const u32 target : targets) {
        require(pieces.has(target), "a merge makes an id that is not in the vocabulary");
        require(merges.size() < kNoId, "its tokens imply more merges than the limit, 2,097,150");
        const std::string_view piece = pieces[target];
        for (size_t cut = 1; cut < piece.size(); ++cut) {
            checkpoint_at(cuts++);
            if (utf8::is_continuation(piece[cut]) || !has_size[cut] ||
                !has_size[piece.size() - cut]) {
                continue;
            }
            const u32 left = pieces.find(piece.substr(0, cut));
            const u32 right = left == kNoId ? kNoId : pieces.find(piece.substr(cut));
            if (right != kNoId) {
                merges.push_back({left, right, target});
            }
        }
    }
    return merges;
}

}  // namespace tokenloom
