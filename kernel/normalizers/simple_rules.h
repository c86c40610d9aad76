// Rules that take one character at a time.
#pragma once

#include <span>

#include "base/code_table.h"
#include "normalizers/rule.h"

namespace tokenloom {

// Sorted characters, each with a string: `keys[i]` has the `chars` up to `ends[i]`.
class CharMapping {
public:
    CharMapping(std::vector<u32> keys, std::vector<u32> ends, std::vector<u32> chars);

    // Empty if `code` is not a key.
    std::span<const u32> operator[](char32_t code) const;

private:
    std::vector<u32> keys_;
    std::vector<u32> ends_;
    std::vector<u32> chars_;
};

class MappingRule final : public Rule {
public:
    explicit MappingRule(CharMapping mapping) : mapping_(std::move(mapping)) {}
    void apply(const Segment& in, Segment& out) const override;

private:
    CharMapping mapping_;
};

class ActionRule final : public Rule {
public:
    enum Action : u8 { kKeep, kDelete, kToSpace, kPadWithSpaces };

    explicit ActionRule(CodeTable actions) : actions_(std::move(actions)) {}
    void apply(const Segment& in, Segment& out) const override;

private:
    CodeTable actions_;
};

// Writes each byte in the printable alphabet of byte-level vocabularies.
class PrintableRule final : public Rule {
public:
    void apply(const Segment& in, Segment& out) const override;
};

}  // namespace tokenloom
