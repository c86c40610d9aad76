#pragma once

#include "base/pair_map.h"
#include "normalizers/simple_rules.h"

namespace tokenloom {

// NFD or NFKD, by the decompositions given; with compositions, NFC or NFKC.
class NormalForm final : public Rule {
public:
    // `compositions` holds triples: two characters and what they make.
    NormalForm(CharMapping decompositions, CodeTable combining_classes,
               std::span<const u32> compositions);

    void apply(const Segment& in, Segment& out) const override;
    bool is_contextual() const override { return true; }
    u8 joining(char32_t code) const override;

private:
    void decompose(char32_t code, Segment& out) const;
    void reorder(std::span<Traced> chars) const;
    size_t compose(std::span<Traced> chars) const;
    char32_t composition(char32_t first, char32_t second) const;

    CharMapping decompositions_;
    CodeTable classes_;
    PairMap compositions_;
    std::vector<u32> seconds_;  // Sorted: the characters that compose with one before them.
};

}  // namespace tokenloom
