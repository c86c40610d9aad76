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
void each_hashed(const Strings& strings, const std::vector<u32>& slots, Visit visit) {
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

Pieces::Pieces(Strings strings, std::span<const i64> ids) : strings_(std::move(strings)) {
    require(ids.empty() || ids.size() == strings_.size(), "there must be one id for each piece");
    for (size_t index = 0; index < strings_.size(); ++index) {
        const i64 id = ids.empty() ? i64(index) : ids[index];
        if (id < 0 || id >= kNoId) {
            throw BadTable("the token " + quoted(strings_[index]) + " has the id " +
                           std::to_string(id) + ", but ids must be from 0 to " +
                           std::to_string(kNoId - 1));
        }
        if (strings_[index].size() > kLongestToken) {
            throw BadTable("the token " + quoted(strings_[index]) +
                           " has more than 16,384 bytes, which is the limit");
        }
        if (has(u32(id))) {
            throw BadTable("duplicate id: the tokens " + quoted((*this)[u32(id)]) + " and " +
                           quoted(strings_[index]) + " both have the id " + std::to_string(id));
        }
        if (id >= size()) {
            index_of_id_.resize(id + 1, kNoId);
        }
        index_of_id_[id] = u32(index);
        ids_.push_back(u32(id));
    }
    slots_.assign(strings_.size() * 3 + 1, kEmpty);
    each_hashed(strings_, slots_, [&](size_t index, u64 hash) {
        u32& slot = slots_[slot_of(strings_[index], hash)];
        distinct_ += slot == kEmpty;
        slot = tag_of(hash) | u32(index);
    });
}

size_t Pieces::slot_of(std::string_view piece, u64 hash) const {
    size_t at = reduce(hash, u32(slots_.size()));
    while (slots_[at] != kEmpty &&
           ((slots_[at] & ~kNoId) != tag_of(hash) || strings_[slots_[at] & kNoId] != piece)) {
        at = at + 1 == slots_.size() ? 0 : at + 1;
    }
    return at;
}

u32 Pieces::find(std::string_view piece) const {
    const u32 slot = slots_[slot_of(piece, hash_bytes(piece))];
    return slot == kEmpty ? kNoId : ids_[slot & kNoId];
}

std::vector<u32> Pieces::find_all(const Strings& wanted) const {
    std::vector<u32> found(wanted.size());
    each_hashed(wanted, slots_, [&](size_t index, u64 hash) {
        const u32 slot = slots_[slot_of(wanted[index], hash)];
        found[index] = slot == kEmpty ? kNoId : ids_[slot & kNoId];
    });
    return found;
}

}  // namespace tokenloom
