#include "vocabulary/json_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/interrupt.h"
#include "base/utf8.h"

namespace tokenloom {
namespace {

// Correctly rounded. Having no decimal point, the text means the same in every locale.
double parse_scaled(const std::string& digits, i64 exponent) {
    return std::strtod((digits + "e" + std::to_string(exponent)).c_str(), nullptr);
}

// Not a static of a function, whose guard a forked child could inherit locked.
const std::array<double, 309> kPowersOfTen = [] {
    std::array<double, 309> all{};
    for (size_t power = 0; power < all.size(); ++power) {
        all[power] = parse_scaled("1", i64(power));
    }
    return all;
}();

double power_of_ten(i64 exponent) {
    return kPowersOfTen[size_t(exponent)];
}

// Keeps the leading digits that fit in 64 bits, and rounds twice.
double approximate_scaled(const std::string& digits, i64 exponent) {
    u64 significand = 0;
    size_t used = 0;
    for (; used < digits.size() && significand <= (UINT64_MAX - (digits[used] - '0')) / 10;
         ++used) {
        significand = significand * 10 + (digits[used] - '0');
    }
    exponent += i64(digits.size() - used);
    double value = double(significand);
    for (; exponent < -308 && value != 0; exponent += 308) {
        value /= power_of_ten(308);
    }
    if (value == 0) {
        return value;
    }
    if (exponent > 308) {
        return HUGE_VAL;
    }
    return exponent < 0 ? value / power_of_ten(-exponent) : value * power_of_ten(exponent);
}

class Reader {
public:
    Reader(std::string_view json, bool exact) : json_(json), exact_(exact) {}

    JsonTable read(std::string_view item) {
        const bool is_object = item.find(':') != item.npos;
        if (!take(is_object ? '{' : '[')) {
            throw BadTable(is_object ? "expected an object" : "expected an array");
        }
        const char closer = is_object ? '}' : ']';
        if (!take(closer)) {
            do {
                require(++items_ <= kNoId, "it has more than 2,097,151 items, which is the limit");
                checkpoint_at(items_);
                read_item(item);
            } while (take(','));
            expect(closer);
        }
        return std::move(table_);
    }

private:
    void read_item(std::string_view item) {
        item_start_ = at_;
        for (const char part : item) {
            if (part == 's') {
                read_string();
            } else if (part == 'n') {
                read_number();
            } else {
                expect(part);
            }
        }
    }

    [[noreturn]] void fail(const std::string& wanted) const {
        const size_t start = std::min(json_.find_first_not_of(" \t\r\n", item_start_), at_);
        throw BadTable("expected " + wanted + " in item " + std::to_string(items_) + ", at " +
                       quoted(json_.substr(start, at_ - start + 12)));
    }

    char peek() const { return at_ < json_.size() ? json_[at_] : '\0'; }

    bool take_here(char wanted) {
        const bool found = at_ < json_.size() && json_[at_] == wanted;
        at_ += found;
        return found;
    }

    bool take(char wanted) {
        while (at_ + 4 <= json_.size() && load<u32>(&json_[at_]) == 0x20202020) {
            at_ += 4;
        }
        while (at_ < json_.size() && u8(json_[at_]) <= ' ') {
            ++at_;
        }
        return take_here(wanted);
    }

    void expect(char wanted) {
        if (!take(wanted)) {
            fail(quoted({&wanted, 1}));
        }
    }

    void read_string() {
        if (!take('"')) {
            fail("a string");
        }
        std::string& out = table_.strings.open();
        while (true) {
            const size_t start = at_;
            while (at_ < json_.size() && json_[at_] != '"' && json_[at_] != '\\') {
                ++at_;
            }
            out.append(json_.data() + start, at_ - start);
            if (!take_here('\\')) {
                break;
            }
            utf8::append(read_escape(), out);
        }
        expect('"');
        table_.strings.close();
    }

    char32_t read_escape() {
        const size_t simple = std::string_view("\"\\/bfnrt").find(peek());
        if (simple != std::string_view::npos) {
            ++at_;
            return "\"\\/\b\f\n\r\t"[simple];
        }
        char32_t code = read_code_unit();
        if (code >= 0xD800 && code < 0xDC00 && take_here('\\')) {
            const char32_t low = read_code_unit() - 0xDC00;
            code = low < 0x400 ? 0x10000 + ((code - 0xD800) << 10) + low : code;
        }
        if (!utf8::is_scalar(code)) {
            fail("both halves of a surrogate pair");
        }
        return code;
    }

    char32_t read_code_unit() {
        u32 unit = 0;
        if (!take_here('u') || json_.size() - at_ < 4 ||
            std::from_chars(&json_[at_], &json_[at_] + 4, unit, 16).ptr != &json_[at_] + 4) {
            fail("an escape sequence");
        }
        at_ += 4;
        return unit;
    }

    size_t read_digits(std::string& out) {
        const size_t start = at_;
        while (peek() >= '0' && peek() <= '9') {
            out.push_back(json_[at_++]);
        }
        if (at_ == start) {
            fail("a number");
        }
        return at_ - start;
    }

    void read_number() {
        const bool negative = take('-');
        digits_.clear();
        read_digits(digits_);
        i64 exponent = take_here('.') ? -i64(read_digits(digits_)) : 0;
        if (take_here('e') || take_here('E')) {
            const bool downward = !take_here('+') && take_here('-');
            std::string written;
            read_digits(written);
            const i64 size = i64(std::min(approximate_scaled(written, 0), 1e9));
            exponent += downward ? -size : size;
        }
        const double value = (exact_ ? parse_scaled : approximate_scaled)(digits_, exponent);
        if (std::isinf(value)) {
            fail("a smaller number");
        }
        table_.numbers.push_back(negative ? -value : value);
    }

    std::string_view json_;
    bool exact_;
    size_t at_ = 0;
    size_t item_start_ = 0;
    size_t items_ = 0;
    std::string digits_;
    JsonTable table_;
};

}  // namespace

JsonTable read_json_table(std::string_view json, std::string_view item, bool exact) {
    return Reader(json, exact).read(item);
}

}  // namespace tokenloom
