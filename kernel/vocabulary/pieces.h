#pragma once

#include <string_view>
#include <vector>

#include "base/table.h"
#include "vocabulary/strings.h"

namespace tokenloom {

// A vocabulary: byte strings by id, and ids by string. Ids may have holes. Where a string is
// listed twice, both ids give it, and it gives the one listed last. Copies share their tables.
class Pieces {
public:
    // With no `ids`, strings are numbered from 0.
    explicit Pieces(Strings strings = {}, std::span<const i64> ids = {});

    // The highest id plus one.
    u32 size() const { return u32(index_of_id_.size()); }

    // The number of different strings.
    u32 distinct() const { return distinct_; }

    bool has(u32 id) const { return id < size() && index_of_id_[id] != kNoId; }

    // `id` must be one that the vocabulary has.
    std::string_view operator[](u32 id) const { return string_at(index_of_id_[id]); }

    // kNoId if there is no such piece.
    u32 find(std::string_view piece) const;

    // `find` for many strings, with their memory loads overlapped.
    std::vector<u32> find_all(const Strings& wanted) const;

    // The same ids with other strings. `rewrite(id, out)` appends a piece's new string to `out`, or
    // appends nothing and returns false to leave the piece out.
    template <class Rewrite>
    Pieces rewritten(Rewrite rewrite) const {
        Strings strings;
        std::vector<i64> ids;
        for (const u32 id : ids_) {
            if (rewrite(id, strings.open())) {
                strings.close();
                ids.push_back(id);
            }
        }
        return Pieces(std::move(strings), ids);
    }

    // The ids, in the order in which they were listed.
    std::span<const u32> ids() const { return {ids_.data(), ids_.size()}; }

    void fields(auto& image) { image(bytes_, bounds_, ids_, index_of_id_, slots_, distinct_); }

private:
    std::string_view string_at(u32 index) const {
        return {bytes_.data() + bounds_[index], bounds_[index + 1] - bounds_[index]};
    }

    void number(const Strings& strings, std::span<const i64> ids);
    size_t slot_of(std::span<const u32> slots, std::string_view piece, u64 hash) const;

    // An index counts the strings in the order in which they were listed.
    Table<char> bytes_;
    Table<u32> bounds_;
    Table<u32> ids_;
    Table<u32> index_of_id_;
    Table<u32> slots_;  // A hash table. Each slot has some bits of a string's hash above its index.
    u32 distinct_ = 0;
};

}  // namespace tokenloom
