#include "decoders/token_table.h"

#include <algorithm>

namespace tokenloom {

TokenTable::TokenTable(const Pieces& pieces, Pieces literal, std::span<const u32> special_ids,
                       std::vector<Rewrite> rewrites)
    : pieces_(pieces),
      literal_(std::move(literal)),
      rewrites_(std::move(rewrites)),
      size_(std::max(pieces_.size(), literal_.size())),
      special_(size_),
      slots_(size_ + 1) {
    // A fresh page that is read before it is written costs two faults.
    std::fill_n(slots_.data(), slots_.size(), Slot{});
    for (const u32 id : special_ids) {
        require(has(id), "a special id has no token");
        special_[id] = true;
    }
    using Kind = Rewrite::Kind;
    for (const Rewrite& rewrite : rewrites_) {
        spaced_ |= rewrite.kind == Kind::kSpace || rewrite.kind == Kind::kContinue;
        distinct_places_.first |=
            spaced_ || rewrite.kind == Kind::kReplaceInFirst || rewrite.kind == Kind::kStripFirst;
        distinct_places_.last |= rewrite.kind == Kind::kReplaceInLast;
    }
}

std::string TokenTable::decode_token(u32 id, Place place) const {
    const bool literal = literal_.has(id);
    const std::string_view piece = literal ? literal_[id] : pieces_[id];
    std::string bytes(piece);
    if (literal && (!spaced_ || place.first)) {
        return bytes;
    }
    for (const Rewrite& rewrite : rewrites_) {
        rewrite.apply(bytes, place);
    }
    // The rewrites may close the space before a literal token, as they do for a full stop.
    if (literal && bytes != piece) {
        bytes.assign(1, ' ').append(piece);
    }
    return bytes;
}

void TokenTable::fill(u32 id) {
    const std::string bytes = decode_token(id, {});
    const u8 special = special_[id] ? Slot::kSpecial : 0;
    Slot& slot = slots_[id];
    if (bytes.size() <= sizeof slot.bytes) {
        bytes.copy(slot.bytes, bytes.size());
        slot.tag = Slot::kShort | special | u8(bytes.size());
    } else {
        store(slot.bytes, u32(long_tokens_.size()));
        long_tokens_.push_back(bytes);
        slot.tag = Slot::kLong | special;
    }
}

// The pieces are fetched first, so that their cache misses overlap.
void TokenTable::fill_all(std::span<const u32> ids) {
    Buffer<u32> vacant;
    u32* end = vacant.reset(ids.size());
    for (const u32 id : ids) {
        *end = id;
        end += !slots_[std::min(id, size_)].tag;
    }
    vacant.end_at(end);
    for (const u32 id : vacant) {
        prefetch(pieces_.has(id) ? pieces_[id].data() : nullptr);
    }
    for (const u32 id : vacant) {
        if (has(id) && !slots_[id].tag) {
            fill(id);
        }
    }
}

void TokenTable::append_slowly(u32 id, Buffer<char>& out) {
    const Slot& slot = slots_[id];
    if (slot.tag & Slot::kLong) {
        const std::string_view bytes = long_tokens_[load<u32>(slot.bytes)];
        out.append(bytes.data(), bytes.size());
    } else {
        out.append(slot.bytes, slot.tag & Slot::kSize);
    }
}

bool TokenTable::append(std::span<const u32> ids, bool skip_special, Buffer<char>& out) {
    const Slot* const slots = slots_.data();
    const u32 size = size_;
    const u8 tested = Slot::kShort | (skip_special ? Slot::kSpecial : 0);
    const size_t room = ids.size() * sizeof(Slot);
    char* end = out.room(room);
    for (const u32 id : ids) {
        prefetch(slots + std::min(id, size));
    }
    for (const u32& id : ids) {
        const Slot& slot = slots[std::min(id, size)];
        const u8 tag = slot.tag;
        if ((tag & tested) == Slot::kShort) [[likely]] {
            store(end, slot);
            end += tag & Slot::kSize;
            continue;
        }
        if (!tag) {
            if (!has(id)) {
                return false;
            }
            fill_all({&id, ids.data() + ids.size()});
        }
        if (!(skip_special && special_[id])) {
            out.end_at(end);
            append_slowly(id, out);
            end = out.room(room);
        }
    }
    out.end_at(end);
    return true;
}

}  // namespace tokenloom
