#include "models/bpe/long_merger.h"

#include <bit>

namespace tokenloom {
namespace {

constexpr u32 kFirstWindow = 256;
// Small windows are this far apart, so each shares a third with the next.
constexpr u32 kStride = 32;
constexpr u32 kSmallAtOnce = 64;

// The start of a token that two windows share, or 0. A bit marks where a token starts or ends.
u32 shared_token(u64 one, u64 other) {
    for (u64 rest = one & other; rest; rest &= rest - 1) {
        const u32 at = u32(std::countr_zero(rest));
        const u64 ends = (one | other) & ~u64(1) << at;
        if (one & other & ends & (0 - ends)) {
            return at;
        }
    }
    return 0;
}

}  // namespace

// Merges a row of overlapping windows in lockstep, which is several times as quick as one large
// window. It stops at the first two that share no token. Returns whether that was far enough.
bool LongMerger::merge_small_windows(u32 first) {
    constexpr u32 kSize = WideWord::kCapacity;
    const u32 count = std::min(kSmallAtOnce, (u32(symbols_.size()) - first - kSize) / kStride + 1);
    WideWord* const windows = small_windows_.reset(count);
    for (u32 number = 0; number < count; ++number) {
        std::copy_n(&symbols_[first + number * kStride], kSize, windows[number].symbols + 1);
        windows[number].size = kSize;
        windows[number].is_ranked = false;
    }
    tier_.merge_wide(table_, {windows, count}, scratch_);

    Token* token = window_tokens_.reset(count * kSize);
    // Positions in a window count from 1.
    for (u32 number = 0, at = 1;; ++number, at -= kStride) {
        const WideWord& window = windows[number];
        const u32 shared = number + 1 < count ? shared_token(window.live >> kStride & ~u64(1),
                                                             windows[number + 1].live)
                                              : 0;
        const u32 stop = shared ? shared + kStride : kSize + 1;
        for (const u32 base = number * kStride - 1; at < stop;) {
            const u32 next = u32(std::countr_zero(window.live & ~u64(1) << at));
            *token++ = {window.symbols[at], base + at, base + next};
            at = next;
        }
        if (!shared) {
            break;
        }
    }
    window_tokens_.end_at(token);
    window_ = symbols_.subspan(first, token[-1].end);
    return window_.size() >= kFirstWindow;
}

// Merges at least `size` symbols from `first` on, or all that are left.
void LongMerger::merge_window(u32 first, u32 size, Dropout dropout) {
    const std::span rest = symbols_.subspan(first);
    // In a text that repeats itself, such as a run of spaces, so do the windows.
    if (!window_.empty() && window_.size() <= rest.size() &&
        std::equal(window_.begin(), window_.end(), rest.begin())) {
        return;
    }
    if (size == kFirstWindow && rest.size() > 2 * size && tries_small_windows_ &&
        (tries_small_windows_ = merge_small_windows(first))) {
        return;
    }
    window_ = rest.first(std::min<size_t>(size, rest.size()));
    word_.symbols.clear();
    word_.symbols.append(window_.data(), window_.size());
    tier_.merge_long(table_, word_, dropout);
    window_tokens_.clear();
    for (u32 at = 0; at < window_.size(); at = word_.next[at]) {
        checkpoint_at(window_tokens_.size());
        window_tokens_.push_back({word_.symbols[at], at, word_.next[at]});
    }
}

// Each window starts with a token of the one before. Returns whether each gave that token again.
bool LongMerger::merge_in_windows(u32 size, Dropout dropout, Buffer<Token>& tokens) {
    window_ = {};
    for (Token overlap{};; checkpoint()) {
        const u32 first = overlap.begin;
        merge_window(first, size, dropout);
        if (first > 0 && first + window_tokens_[0].end != overlap.end) {
            return false;
        }
        // The last tokens are the likeliest to change with what follows.
        const bool is_last = first + window_.size() == symbols_.size();
        size_t kept = window_tokens_.size() - !is_last;
        while (!is_last && kept > 0 && window_tokens_[kept].end > window_.size() - size / 8) {
            --kept;
        }
        const auto moved = [&](Token token) {
            return Token{token.id, first + token.begin, first + token.end};
        };
        Token* const out = tokens.extend(kept);
        in_steps(kept, [&](size_t begin, size_t end) {
            std::transform(&window_tokens_[begin], window_tokens_.data() + end, out + begin, moved);
        });
        if (is_last || kept == 0) {
            return is_last;
        }
        overlap = moved(window_tokens_[kept]);
    }
}

void LongMerger::merge(std::span<const u32> symbols, Dropout dropout, Buffer<Token>& tokens) {
    symbols_ = symbols;
    tries_small_windows_ = true;
    const size_t before = tokens.size();
    // Dropout's random choices are those of the whole word, so it has one window.
    size_t size = dropout.probability > 0 ? kLongestText : kFirstWindow;
    for (; !merge_in_windows(u32(std::min(size, kLongestText)), dropout, tokens); size *= 16) {
        tokens.truncate(before);
    }
}

}  // namespace tokenloom
