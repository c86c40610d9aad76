#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/basics.h"

namespace tokenloom {

// A list of byte strings in one allocation.
class Strings {
public:
    size_t size() const { return bounds_.size() - 1; }

    std::string_view operator[](size_t index) const {
        return {bytes_.data() + bounds_[index], bounds_[index + 1] - bounds_[index]};
    }

    void push_back(std::string_view string) {
        bytes_.append(string);
        close();
    }

    // Bytes appended here become the next string when `close` is called.
    std::string& open() { return bytes_; }

    void close() {
        require(bytes_.size() <= UINT32_MAX, "the vocabulary holds more than 4 GB of text");
        bounds_.push_back(u32(bytes_.size()));
    }

private:
    friend class Pieces;

    std::string bytes_;
    std::vector<u32> bounds_{0};
};

// A string in quotes for a message, shortened, and with control characters escaped.
std::string quoted(std::string_view text);

}  // namespace tokenloom
