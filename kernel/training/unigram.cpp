#include "training/unigram.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>

#include "base/parallel.h"
#include "base/utf8.h"

namespace tokenloom::training {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
constexpr double kUnknownScore = -100;
constexpr size_t kWordsPerTask = 256;

void decode(std::string_view text, std::vector<char32_t>& characters) {
    characters.clear();
    characters.reserve(text.size());
    for (size_t at = 0; at < text.size();) {
        const utf8::Char next = utf8::read(&text[at]);
        characters.push_back(next.code);
        at += next.size;
        checkpoint_at(characters.size());
    }
}

}  // namespace

Segmenter::Segmenter(const Pieces& pieces, std::span<const u32> ids, std::span<const double> scores)
    : scores_(scores.begin(), scores.end()) {
    require(ids.size() == scores.size() && ids.size() < kNoId, "each candidate needs one score");
    std::vector<char32_t> characters;
    u32 nodes = 0;
    Pacer pacer;
    for (const u32 id : ids) {
        require(pieces.has(id) && !pieces[id].empty() && utf8::is_valid(pieces[id]),
                "a candidate is not text");
        decode(pieces[id], characters);
        Node root;
        Node* node = &root;
        for (const char32_t character : characters) {
            node = &trie_[pair_key(node->number, character)];
            pacer.step();
            if (node->number == 0) {
                node->number = ++nodes;
            }
        }
        node->candidate = u32(candidates_.size());
        candidates_.push_back(pieces[id]);
    }
}

template <class Visit>
void Segmenter::split(std::string_view word, u32 banned, Lattice& lattice, Visit visit) const {
    decode(word, lattice.characters);
    const u32 size = u32(lattice.characters.size());
    std::vector<Step>& steps = lattice.steps;
    steps.clear();
    steps.reserve(size + 1);
    in_steps(size + 1, [&](size_t, size_t end) { steps.resize(end, {kUnreached, kNoId, 0}); });
    steps[0].score = 0;
    const auto offer = [&](u32 start, u32 end, u32 candidate, double score) {
        if (steps[start].score + score > steps[end].score) {
            steps[end] = {steps[start].score + score, candidate, start};
        }
    };
    for (u32 start = 0; start < size; ++start) {
        offer(start, start + 1, kNoId, kUnknownScore);
        u32 parent = 0;
        for (u32 at = start; at < size; ++at) {
            const Node* node = trie_.find(pair_key(parent, lattice.characters[at]));
            if (!node) {
                break;
            }
            if (node->candidate != kNoId && node->candidate != banned) {
                offer(start, at + 1, node->candidate, scores_[node->candidate]);
            }
            parent = node->number;
        }
        lattice.pacer.step();
    }
    for (u32 end = size; end > 0; end = steps[end].start) {
        visit(steps[end].candidate);
        lattice.pacer.step();
    }
}

std::vector<u64> Segmenter::usage(const WordCounts& words, size_t threads) const {
    std::vector<u64> total(candidates_.size());
    std::mutex total_mutex;
    std::atomic<size_t> next_task = 0;
    const size_t tasks = words.size() / kWordsPerTask + 1;
    run_parallel(std::clamp<size_t>(threads, 1, tasks), [&](size_t) {
        std::vector<u64> own(total.size());
        Lattice lattice;
        for (size_t task; (task = next_task++) < tasks;) {
            const size_t end = std::min(words.size(), (task + 1) * kWordsPerTask);
            for (size_t index = task * kWordsPerTask; index < end; ++index) {
                split(words.words[index], kNoId, lattice, [&](u32 candidate) {
                    if (candidate != kNoId) {
                        own[candidate] += words.counts[index];
                    }
                });
            }
        }
        const std::lock_guard lock(total_mutex);
        std::ranges::transform(total, own, total.begin(), std::plus());
    });
    return total;
}

std::vector<u32> Segmenter::replacement_sizes() const {
    std::vector<u32> sizes(candidates_.size());
    Lattice lattice;
    for (u32 candidate = 0; candidate < sizes.size(); ++candidate) {
        split(candidates_[candidate], candidate, lattice, [&](u32) { ++sizes[candidate]; });
    }
    return sizes;
}

}  // namespace tokenloom::training
