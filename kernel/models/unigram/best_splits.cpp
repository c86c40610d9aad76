// Lists the best few splits of a word.
//
// The search leaves the best last token for each position. Read from its end, any other split
// follows those tokens except for some *detours*, each of which costs a known part of the score.
// So the next best split is always one that is already listed, with one more detour before its
// first. That takes time for each split in proportion to the text, and little memory.
#include <map>

#include "models/unigram/lattice.h"

namespace tokenloom {
namespace {

constexpr u32 kNoParent = ~u32(0);

// A split that is that of `parent` from `end` on, has token `id` before that, and then the best.
struct Detour {
    u32 parent;
    u32 end;
    u32 id;
};

}  // namespace

std::vector<Unigram::Split> Unigram::best_splits(std::string_view text, size_t count) const {
    Lattice lattice(*this);
    const Word word{text};
    lattice.reset({&word, 1});
    lattice.search_all(1);
    const u32 begin = lattice.begin_of(0);
    const u32 end = lattice.end_of(0);
    const std::vector<Lattice::Best> best(&lattice.best_at(0), &lattice.best_at(end) + 1);

    std::vector<std::vector<u32>> others(end + 1);  // The other tokens that end at each position.
    for (u32 at = begin; at < end; ++at) {
        checkpoint_at(at);
        for (u32 id = lattice.longest_at(at); id != kNoId; id = candidates_[id].shorter) {
            if (const u32 stop = at + candidates_[id].chars; id != best[stop].id) {
                others[stop].push_back(id);
            }
        }
    }

    std::vector<Split> splits;
    std::vector<Detour> listed;
    // By how much worse than the best split each is. Only those that can still be listed are kept.
    std::multimap<double, Detour> waiting{{0, {kNoParent, end, best[end].id}}};
    std::vector<u32> last_ids(end + 1);
    while (!waiting.empty() && splits.size() < count) {
        checkpoint();
        const auto [loss, detour] = *waiting.begin();
        waiting.erase(waiting.begin());
        listed.push_back(detour);
        const u32 number = u32(listed.size() - 1);

        std::transform(best.begin(), best.end(), last_ids.begin(),
                       [](const Lattice::Best& token) { return token.id; });
        for (u32 step = number; listed[step].parent != kNoParent; step = listed[step].parent) {
            last_ids[listed[step].end] = listed[step].id;
        }
        const u32 first_free = number == 0 ? end : detour.end - candidates_[detour.id].chars;
        Split& split = splits.emplace_back();
        Pacer pacer;
        for (u32 at = end; at > begin; at -= candidates_[last_ids[at]].chars, pacer.step()) {
            lattice.set_last_token(at, last_ids[at]);
            split.score += float(candidates_[last_ids[at]].score);
            for (const u32 id : at <= first_free ? std::span(others[at]) : std::span<u32>()) {
                const double sum = best[at - candidates_[id].chars].sum + candidates_[id].score;
                const double total = loss + (best[at].sum - sum);
                const bool is_full = waiting.size() >= count;
                if (!is_full || total < waiting.rbegin()->first) {
                    waiting.emplace(total, Detour{number, at, id});
                    if (is_full) {
                        waiting.erase(std::prev(waiting.end()));
                    }
                }
            }
        }
        lattice.trace_back(0, text, split.tokens);
    }
    return splits;
}

}  // namespace tokenloom
