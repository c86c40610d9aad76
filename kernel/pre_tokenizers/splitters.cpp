#include "pre_tokenizers/splitters.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

Classified classify(const Text& text, const CodeTable& table, StageScratch& scratch) {
    char* const classes = scratch.translated.reset(text.size);
    scratch.tier.classify(table, text.data, text.size, classes,
                          scratch.positions.reset(text.size / 2));
    return {text.data, classes, text.size};
}

// Turns the matches and gaps of a text, given in order, into words.
class Grouper {
public:
    Grouper(Behavior behavior, StageScratch& scratch)
        : behavior_(behavior), starts_(scratch.starts), ends_(scratch.ends) {
        starts_.clear();
        ends_.clear();
    }

    void add(u32 begin, u32 end, bool is_match) {
        if (!joins(is_match)) {
            close();
            begin_ = behavior_ == Behavior::kRemoved && is_match ? end : begin;
        }
        end_ = end;
        was_match_ = is_match;
    }

    Spans finish() {
        close();
        return {starts_.data(), ends_.data(), starts_.size()};
    }

private:
    bool joins(bool is_match) const {
        switch (behavior_) {
            case Behavior::kContiguous:
                return is_match == was_match_;
            case Behavior::kMergedWithPrevious:
                return is_match && !was_match_;
            case Behavior::kMergedWithNext:
                return was_match_ && !is_match;
            default:
                return false;
        }
    }

    void close() {
        if (begin_ < end_) {
            starts_.push_back(begin_);
            ends_.push_back(end_);
        }
    }

    Behavior behavior_;
    Buffer<u32>& starts_;
    Buffer<u32>& ends_;
    u32 begin_ = 0;
    u32 end_ = 0;
    bool was_match_ = false;
};

// Splits before each character for which `starts_word(code)` holds; text before the first is lost.
template <class StartsWord>
void split_before(const Text& text, StageScratch& scratch, WordSink& next, StartsWord starts_word) {
    scratch.starts.clear();
    for (u32 at = 0, count = 0; at < text.size; at += text.char_at(at).size) {
        checkpoint_at(count++);
        if (starts_word(text.char_at(at).code)) {
            scratch.starts.push_back(at);
        }
    }
    scratch.starts.push_back(text.size);
    next.spans(text, Spans::between(scratch.starts));
}

}  // namespace

PatternSplitter::PatternSplitter(Regex regex, Behavior behavior, bool invert,
                                 std::optional<Scanner> scanner)
    : regex_(std::move(regex)), behavior_(behavior), invert_(invert), scanner_(std::move(scanner)) {
    require(!scanner_ || scanner_->classes.highest() < 0x80, "a scanner's classes have 7 bits");
}

void PatternSplitter::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    next.spans(text, scanner_ && scratch.tier.scans ? scan(text, scratch) : search(text, scratch));
}

Spans PatternSplitter::search(const Text& text, StageScratch& scratch) const {
    Grouper words(behavior_, scratch);
    Search search(regex_, text, scratch.tier);
    u32 done = 0;
    while (const std::optional<Match> match = search.next()) {
        if (done < match->begin) {
            words.add(done, match->begin, invert_);
        }
        words.add(match->begin, match->end, !invert_);
        done = match->end;
    }
    if (done < text.size) {
        words.add(done, text.size, invert_);
    }
    return words.finish();
}

Spans PatternSplitter::scan(const Text& text, StageScratch& scratch) const {
    const Classified classified = classify(text, scanner_->classes, scratch);
    u32* const starts = scratch.starts.reset(text.size + 1);
    if (scanner_->grammar == Grammar::kWords) {
        u32* const ends = scratch.ends.reset(text.size);
        return {starts, ends, scratch.tier.scan_words(classified, starts, ends)};
    }
    Search search(regex_, text, scratch.tier);
    u32* end = starts;
    for (u32 at = 0; at < text.size;) {
        at = scratch.tier.scan_pattern(scanner_->grammar, classified, at, end);
        if (at < text.size) {
            search.skip_to(at);
            const Match match = search.next().value_or(Match{at, text.size});
            require(match.end > match.begin, "a pattern with a scanner must not match nothing");
            *end++ = at;
            if (match.begin > at) {
                *end++ = match.begin;
            }
            at = match.end;
        }
    }
    *end = text.size;
    return {starts, starts + 1, size_t(end - starts)};
}

void ScriptSplitter::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    u8 current = 0;
    split_before(text, scratch, next, [&](char32_t code) {
        const u8 script = scripts_[code];
        return script != 0 && script != std::exchange(current, script);
    });
}

void LengthSplitter::run(const Text& text, StageScratch& scratch, WordSink& next) const {
    size_t count = 0;
    split_before(text, scratch, next, [&](char32_t) { return count++ % length_ == 0; });
}

}  // namespace tokenloom
