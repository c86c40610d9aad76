#include "vocabulary/pieces.h"

#include <algorithm>

#include "base/hash.h"
#include "vocabulary/limits.h"

namespace tokenloom {
namespace {

constexpr u32 kEmpty = ~0u;
constexpr size_t kBatch = 64;

u32 tag_of(u64 hash) {
    return u32(hash) & ~kNoId;
}

// Calls `visit(index, hash)` for each string, after its slot has been prefetched.
template <class Visit>
void each_hashed(const Strings& strings, std::span<const u32> slots, Visit visit) {
    u64 hashes[kBatch];
    for (size_t first = 0; first < strings.size(); first += kBatch) {
        const size_t count = std::min(kBatch, strings.size() - first);
        for (size_t index = 0; index < count; ++index) {
            hashes[index] = hash_bytes(strings[first + index]);
            prefetch(&slots[reduce(hashes[index], u32(slots.size()))]);
        }
        for (size_t index = 0; index < count; ++index) {
            visit(first + index, hashes[index]);
        }
    }
}

}  // namespace

Pieces::Pieces(Strings strings, std::span<const i64> ids) {
    number(strings, ids);
    const auto held = std::make_shared<const Strings>(std::move(strings));
    bytes_ = {held->bytes_, held};
    bounds_ = {held->bounds_, held};
    std::vector<u32> slots(held->size() * 3 + 1, kEmpty);
    each_hashed(*held, slots, [&](size_t index, u64 hash) {
        u32& slot = slots[slot_of(slots, (*held)[index], hash)];
        distinct_ += slot == kEmpty;
        slot = tag_of(hash) | u32(index);
    });
    slots_ = Table<u32>::of(std::move(slots));
}

void Pieces::number(const Strings& strings, std::span<const i64> ids) {
    require(ids.empty() || ids.size() == strings.size(), "there must be one id for each piece");
    std::vector<u32> listed(strings.size());
    std::vector<u32> index_of_id;
    index_of_id.reserve(strings.size());
    for (size_t index = 0; index < strings.size(); ++index) {
        const i64 id = ids.empty() ? i64(index) : ids[index];
        if (id < 0 || id >= kNoId) {
            throw BadTable("the token " + quoted(strings[index]) + " has the id " +
                           std::to_string(id) + ", but ids must be from 0 to " +
                           std::to_string(kNoId - 1));
        }
        if (strings[index].size() > kLongestToken) {
            throw BadTable("the token " + quoted(strings[index]) +
                           " has more than 16,384 bytes, which is the limit");
        }
        if (size_t(id) >= index_of_id.size()) {
            index_of_id.resize(id + 1, kNoId);
        } else if (index_of_id[id] != kNoId) {
            throw BadTable("duplicate id: the tokens " + quoted(strings[index_of_id[id]]) +
                           " and " + quoted(strings[index]) + " both have the id " +
                           std::to_string(id));
        }
        index_of_id[id] = u32(index);
        listed[index] = u32(id);
    }
    ids_ = Table<u32>::of(std::move(listed));
    index_of_id_ = Table<u32>::of(std::move(index_of_id));
}

// The slot that holds `piece`, or else the empty one where it belongs.
size_t Pieces::slot_of(std::span<const u32> slots, std::string_view piece, u64 hash) const {
    size_t at = reduce(hash, u32(slots.size()));
    while (slots[at] != kEmpty &&
           ((slots[at] & ~kNoId) != tag_of(hash) || string_at(slots[at] & kNoId) != piece)) {
        at = at + 1 == slots.size() ? 0 : at + 1;
    }
    return at;
}

u32 Pieces::find(std::string_view piece) const {
    const u32 slot = slots_[slot_of(slots_, piece, hash_bytes(piece))];
    return slot == kEmpty ? kNoId : ids_[slot & kNoId];
}

std::vector<u32> Pieces::find_all(const Strings& wanted) const {
    std::vector<u32> found(wanted.size());
    each_hashed(wanted, slots_, [&](size_t index, u64 hash) {
        const u32 slot = slots_[slot_of(slots_, wanted[index], hash)];
        found[index] = slot == kEmpty ? kNoId : ids_[slot & kNoId];
    });
    return found;
}

}  // namespace tokenloom
