#include "engine/emitter.h"

namespace tokenloom {
namespace {

constexpr size_t kLanes = 4;

// All four are stored, however many count. The next word overwrites the rest.
TOKENLOOM_INLINE void store_ids(const u32* lanes, u32* out) {
    u32 ids[kLanes];
    std::memcpy(ids, lanes, sizeof ids);
    for (u32& id : ids) {
        id = Value::id_in(id);
    }
    std::memcpy(out, ids, sizeof ids);
}

TOKENLOOM_INLINE Offset offset_of(const u32* origins, u32 first, u32 last) {
    return {i32(origins[first]), i32(origins[last] + 1)};
}

// Moves `at` past the token of this lane. One of no bytes lies on the next character.
TOKENLOOM_INLINE Offset next_offset(const u32* origins, u32 lane, u32& at) {
    const u32 first = at;
    at += Value::size_in(lane);
    return offset_of(origins, first, at - (at > first));
}

}  // namespace

void Emitter::count_words(std::span<const Value> values) {
    size_t count = 0;
    for (const Value& value : values) {
        count += choose(value.kind() <= kLanes, value.kind(), value.spill_count());
    }
    out_->count += count;
}

void Emitter::write_ids(std::span<const Value> values) {
    Buffer<u32>& ids = out_->ids;
    u32* out = ids.room(kLanes * values.size());
    for (const Value& value : values) {
        if (value.kind() <= kLanes) [[likely]] {
            store_ids(value.lanes, out);
            out += value.kind();
            continue;
        }
        ids.end_at(out);
        const u32 count = value.spill_count();
        out = ids.room(count + kLanes * values.size());
        const u32* const lanes = cache_.spilled(value);
        for (u32 index = 0; index < count; index += 2 * kLanes) {
            store_ids(lanes + index, out + index);
            store_ids(lanes + index + kLanes, out + index + kLanes);
        }
        out += count;
    }
    ids.end_at(out);
    out_->count = ids.size();
}

void Emitter::write_spilled_offsets(const Value& value, const Place& place) {
    const u32 count = value.spill_count();
    const u32* const lanes = cache_.spilled(value);
    const u32* const spans = lanes + count;
    Offset* const offsets = out_->offsets.extend(count);
    for (u32 index = 0, at = 0; index < count; ++index) {
        offsets[index] =
            value.kind() == Value::kSpilled
                ? next_offset(place.origins, lanes[index], at)
                : offset_of(place.origins, spans[2 * size_t(index)], spans[2 * size_t(index) + 1]);
    }
    std::fill_n(out_->words.extend(count), count, place.word);
}

void Emitter::write_offsets(std::span<const Value> values, const Place* places) {
    const size_t first = out_->count;
    write_ids(values);
    Offset* offsets = out_->offsets.room(out_->count - first);
    i32* words = out_->words.room(out_->count - first);
    for (const Value& value : values) {
        const Place place = *places++;
        const u32 count = value.kind();
        if (count > kLanes) [[unlikely]] {
            out_->offsets.end_at(offsets);
            out_->words.end_at(words);
            write_spilled_offsets(value, place);
            offsets = out_->offsets.end();
            words = out_->words.end();
            continue;
        }
        for (u32 lane = 0, at = 0; lane < kLanes; ++lane) {
            offsets[lane] = next_offset(place.origins, value.lanes[lane], at);
            words[lane] = place.word;
        }
        offsets += count;
        words += count;
    }
    out_->offsets.end_at(offsets);
    out_->words.end_at(words);

    const Trimming& trimming = program_.trimming;
    for (size_t index = first; trimming.is_active() && index < out_->count; ++index) {
        Offset& offset = out_->offsets[index];
        Trimming::Spaces spaces = trimming.spaces_of(out_->ids[index]);
        if (trimming.reads_text()) [[unlikely]] {
            if (out_->ids[index] == trimming.spelled_as_text()) {
                spaces = Trimming::spaces_of(text_.slice(offset.begin, offset.end).view());
            }
            offset = offset_of(text_.origins, offset.begin, offset.end - 1);
        }
        trimming.trim(offset, spaces, index == first_token_);
    }
}

void Emitter::words(std::span<const Value> values, const Place* places) {
    switch (detail_) {
        case Detail::kCount:
            return count_words(values);
        case Detail::kIds:
            return write_ids(values);
        case Detail::kOffsets:
            return write_offsets(values, places);
    }
}

void Emitter::write_one(u32 id, Offset offset, i32 word) {
    ++out_->count;
    if (detail_ != Detail::kCount) {
        out_->ids.push_back(id);
    }
    if (detail_ == Detail::kOffsets) {
        out_->offsets.push_back(offset);
        out_->words.push_back(word);
    }
}

void Emitter::added_token(u32 id, Offset offset, Trimming::Spaces spaces, i32 word) {
    if (detail_ == Detail::kOffsets) {
        program_.trimming.trim(offset, spaces, out_->count == first_token_);
    }
    write_one(id, offset, word);
}

void Emitter::begin_row(bool add_special) {
    for (size_t index = 0; add_special && index < program_.before.size(); ++index) {
        write_one(program_.before[index], {0, 0}, kNoWord);
    }
    first_token_ = out_->count;
}

void Emitter::end_row(bool add_special) {
    for (size_t index = 0; add_special && index < program_.after.size(); ++index) {
        write_one(program_.after[index], {0, 0}, kNoWord);
    }
    out_->row_ends.push_back(i64(out_->count));
}

}  // namespace tokenloom
