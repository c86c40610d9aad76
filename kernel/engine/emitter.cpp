#include "engine/emitter.h"

namespace tokenloom {
namespace {

constexpr size_t kLanes = 4;

// Four ids are always stored. The next word overwrites those that are not used.
template <class Id>
TOKENLOOM_INLINE void store_lanes(const u32* lanes, u32 mask, Id* out) {
    Id kept[kLanes];
    for (size_t at = 0; at < kLanes; ++at) {
        kept[at] = Id(lanes[at] & mask);
    }
    std::memcpy(out, kept, sizeof kept);
}

// A large output is in no cache. The address may lie past its end, so it is made as a number.
TOKENLOOM_INLINE void prefetch_beyond(const void* out) {
    constexpr uintptr_t kAhead = 1024;
    prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(out) + kAhead));
}

TOKENLOOM_INLINE Offset offset_of(const u32* alignments, u32 first, u32 last) {
    return {i32(alignments[first]), i32(alignments[last] + 1)};
}

}  // namespace

void Emitter::count_words(std::span<const Value> values) {
    size_t count = 0;
    for (const Value& value : values) {
        count += choose(value.kind() <= kLanes, value.kind(), value.spill_count());
    }
    out_->count += count;
}

// With `kPlaced`, the ids keep their sizes, and each gets the index of its word, for
// `place_tokens`.
template <bool kPlaced, class Id>
void Emitter::write_ids(std::span<const Value> values, Buffer<Id>& ids) {
    constexpr u32 kMask = kPlaced ? ~u32(0) : kNoId;
    Buffer<i32>& words = out_->words;
    size_t end = ids.size();
    Id* out = ids.room(kLanes * values.size()) - end;
    i32* indices = kPlaced ? words.room(kLanes * values.size()) - end : nullptr;
    for (size_t index = 0; index < values.size(); ++index) {
        const Value& value = values[index];
        if (value.kind() <= kLanes) [[likely]] {
            const u32 count = value.kind();
            prefetch_beyond(out + end);
            store_lanes(value.lanes, kMask, out + end);
            if constexpr (kPlaced) {
                std::fill_n(indices + end, kLanes, i32(index));
            }
            end += count;
            continue;
        }
        const u32 count = value.spill_count();
        const size_t room = count + kLanes * (values.size() - index);
        const bool has_spans = value.kind() == Value::kSpilledWithSpans;
        const u32 mask = has_spans ? kNoId : kMask;
        const u32* const lanes = cache_.spilled(value);
        ids.truncate(end);
        out = ids.room(room) - end;
        for (u32 lane = 0; lane < count; lane += 2 * kLanes) {
            checkpoint_at(lane / (2 * kLanes));
            store_lanes(lanes + lane, mask, out + end + lane);
            store_lanes(lanes + lane + kLanes, mask, out + end + lane + kLanes);
        }
        if constexpr (kPlaced) {
            words.truncate(end);
            indices = words.room(room) - end;
            words.append(count, i32(index));
            if (has_spans) {
                with_spans_.push_back({index, end});
            }
        }
        end += count;
    }
    ids.truncate(out_->count = end);
}

// Tokens lie one after another from the start of their word. One of no bytes lies on the next
// character.
void Emitter::place_tokens(size_t first, const Place* places) {
    const size_t count = out_->count - first;
    u32* const ids = out_->ids.data() + first;
    i32* const words = out_->words.data() + first;
    Offset* const offsets = out_->offsets.extend(count);
    out_->words.truncate(out_->count);
    u32 at = 0;
    i32 last_index = -1;
    for (size_t token = 0; token < count; ++token) {
        checkpoint_at(token);
        const u32 lane = ids[token];
        const i32 index = words[token];
        const Place place = places[index];
        const u32 begin = choose(index == last_index, at, 0u);
        last_index = index;
        at = begin + Value::size_in(lane);
        offsets[token] = offset_of(place.alignments, begin, at - (at > begin));
        ids[token] = Value::id_in(lane);
        words[token] = place.word;
    }
}

void Emitter::trim(size_t first) {
    const Trimming& trimming = parts_.trimming;
    for (size_t index = first; index < out_->count; ++index) {
        checkpoint_at(index);
        Offset& offset = out_->offsets[index];
        Trimming::Spaces spaces = trimming.spaces_of(out_->ids[index]);
        if (trimming.reads_text()) [[unlikely]] {
            if (out_->ids[index] == trimming.unknown_id()) {
                spaces = Trimming::spaces_of(text_.slice(offset.begin, offset.end).view());
            }
            offset = offset_of(text_.alignments, offset.begin, offset.end - 1);
        }
        trimming.trim(offset, spaces, index == first_token_);
    }
}

void Emitter::write_offsets(std::span<const Value> values, const Place* places) {
    const size_t first = out_->count;
    with_spans_.clear();
    write_ids<true>(values, out_->ids);
    place_tokens(first, places);
    for (const auto [index, token] : with_spans_) {
        const u32 count = values[index].spill_count();
        const u32* spans = cache_.spilled(values[index]) + count;
        const u32* const alignments = places[index].alignments;
        each_paced(std::span(&out_->offsets[token], count), [&](Offset& offset) {
            offset = offset_of(alignments, spans[0], spans[1]);
            spans += 2;
        });
    }
    if (parts_.trimming.is_active()) {
        trim(first);
    }
}

void Emitter::words(std::span<const Value> values, const Place* places) {
    switch (detail_) {
        case Detail::kCount:
            return count_words(values);
        case Detail::kNarrowIds:
            return write_ids<false>(values, out_->narrow_ids);
        case Detail::kIds:
            return write_ids<false>(values, out_->ids);
        case Detail::kOffsets:
            return write_offsets(values, places);
    }
}

void Emitter::write_one(u32 id, Offset offset, i32 word) {
    ++out_->count;
    if (detail_ == Detail::kNarrowIds) {
        out_->narrow_ids.push_back(u16(id));
    } else if (detail_ != Detail::kCount) {
        out_->ids.push_back(id);
    }
    if (detail_ == Detail::kOffsets) {
        out_->offsets.push_back(offset);
        out_->words.push_back(word);
    }
}

void Emitter::added_token(u32 id, Offset offset, Trimming::Spaces spaces, i32 word) {
    if (detail_ == Detail::kOffsets) {
        parts_.trimming.trim(offset, spaces, out_->count == first_token_);
    }
    write_one(id, offset, word);
}

void Emitter::begin_row(bool add_special) {
    for (size_t index = 0; add_special && index < parts_.before.size(); ++index) {
        write_one(parts_.before[index], {0, 0}, kNoWord);
    }
    first_token_ = out_->count;
}

void Emitter::end_row(bool add_special) {
    for (size_t index = 0; add_special && index < parts_.after.size(); ++index) {
        write_one(parts_.after[index], {0, 0}, kNoWord);
    }
    out_->row_ends.push_back(i64(out_->count));
}

}  // namespace tokenloom
