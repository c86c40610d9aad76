// Every function here keeps the GIL, which is what makes a TokenTable safe to share. In
// free-threaded Python they lock the table and the list of ids instead. Each returns None for ids
// that it cannot take, and leaves it to Python to convert them or to name the fault.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "decoders/token_table.h"
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kIdsBetweenSignalChecks = 1 << 16;

// A list or tuple. Whatever is no plain, small `int` reads as kNoId.
class SequenceIds {
public:
    explicit SequenceIds(nb::handle sequence) : sequence_(sequence.ptr()) {}

    // A signal handler may change the length whenever signals are noticed.
    size_t size() const { return size_t(PySequence_Fast_GET_SIZE(sequence_)); }

    u32 operator[](size_t index) const { return id_of(PySequence_Fast_GET_ITEM(sequence_, index)); }

    std::span<const u32> block(size_t start, size_t count, u32* buffer) const {
        PyObject* const* items = PySequence_Fast_ITEMS(sequence_) + start;
        for (size_t index = 0; index < count; ++index) {
            prefetch(items[index]);
        }
        for (size_t index = 0; index < count; ++index) {
            buffer[index] = id_of(items[index]);
        }
        return {buffer, count};
    }

private:
    static TOKENLOOM_INLINE u32 id_of(PyObject* item) {
        if (!PyLong_CheckExact(item)) {
            return kNoId;
        }
        auto* number = reinterpret_cast<PyLongObject*>(item);
#if PY_VERSION_HEX >= 0x030C0000
        return PyUnstable_Long_IsCompact(number) ? u32(PyUnstable_Long_CompactValue(number))
                                                 : kNoId;
#else
        if (Py_SIZE(number) == 1) [[likely]] {
            return number->ob_digit[0];
        }
        return Py_SIZE(number) == 0 ? 0 : kNoId;
#endif
    }

    PyObject* sequence_;
};

class ArrayIds {
public:
    explicit ArrayIds(std::span<const u32> ids) : ids_(ids) {}
    size_t size() const { return ids_.size(); }
    u32 operator[](size_t index) const { return ids_[index]; }

    std::span<const u32> block(size_t start, size_t count, u32*) const {
        return ids_.subspan(start, count);
    }

private:
    std::span<const u32> ids_;
};

// A table, and what happens at the start of each text.
struct Decoder {
    TokenTable table;
    char stripped;
    size_t strip_count;     // How many `stripped` bytes to take off, at most.
    bool first_until_text;  // Whether every token counts as first until one gives text.
};

// One call from Python, of one row or many.
class Call {
public:
    Call(Decoder& decoder, bool skip_special, bool as_bytes)
        : decoder_(decoder), skip_special_(skip_special), as_bytes_(as_bytes) {}

    template <class Ids>
    nb::object decode(const Ids& ids) {
        notice_signals(1);
        out_.clear();
        out_.room(4 * ids.size() + 12 * std::min(ids.size(), kBlock));
        if (!append(ids)) {
            return nb::none();
        }
        const std::string_view text(out_.data(), out_.size());
        return as_bytes_ ? nb::object(copy_of(text)) : str_of(text);
    }

private:
    // Tokens at the ends may be spelled otherwise than in the middle, so they go one at a time.
    template <class Ids>
    bool append(const Ids& ids) {
        const Place distinct = decoder_.table.distinct_places();
        size_t start = 0;
        size_t end = ids.size();
        while (distinct.last && end && is_skipped(ids[end - 1])) {
            notice_signals(1);
            end = std::min(end - 1, ids.size());
        }
        strips_left_ = decoder_.strip_count;
        for (bool first = true; start < end && (strips_left_ || (first && distinct.first));) {
            const u32 id = ids[start++];
            if (!is_skipped(id)) {
                if (!append_edge(id, {.first = first, .last = start == end})) {
                    return false;
                }
                first = decoder_.first_until_text && out_.empty();
            }
            notice_signals(1);
            end = std::min(end, ids.size());
        }
        if (start >= end || !distinct.last) {
            return append_middle(ids, start, end);
        }
        const u32 last = ids[--end];
        return append_middle(ids, start, end) && append_edge(last, {.last = true});
    }

    bool is_skipped(u32 id) const { return skip_special_ && decoder_.table.is_special(id); }

    bool append_edge(u32 id, Place place) {
        const TokenTable& table = decoder_.table;
        if (!table.has(id)) {
            return false;
        }
        const std::string bytes = table.decode_token(id, place);
        std::string_view kept = bytes;
        while (strips_left_ && !table.is_literal(id) && kept.starts_with(decoder_.stripped)) {
            kept.remove_prefix(1);
            --strips_left_;
        }
        if (!kept.empty()) {
            strips_left_ = 0;
            out_.append(kept.data(), kept.size());
        }
        return true;
    }

    template <class Ids>
    bool append_middle(const Ids& ids, size_t start, size_t end) {
        u32 buffer[kBlock];
        while (start < (end = std::min(end, ids.size()))) {
            const size_t count = std::min(kBlock, end - start);
            if (!decoder_.table.append(ids.block(start, count, buffer), skip_special_, out_)) {
                return false;
            }
            start += count;
            notice_signals(count);
        }
        return true;
    }

    void notice_signals(size_t decoded) {
        unchecked_ += decoded;
        if (unchecked_ >= kIdsBetweenSignalChecks) {
            unchecked_ = 0;
            check_signals();
        }
    }

    Decoder& decoder_;
    bool skip_special_;
    bool as_bytes_;
    Buffer<char> out_;
    size_t strips_left_ = 0;
    size_t unchecked_ = 0;
};

nb::object decode(Decoder& decoder, nb::handle ids, bool skip_special, bool as_bytes) {
    if (!PyList_Check(ids.ptr()) && !PyTuple_Check(ids.ptr())) {
        return nb::none();
    }
    return Call(decoder, skip_special, as_bytes).decode(SequenceIds(ids));
}

nb::object decode_rows(Decoder& decoder, const ArrayIn<u32>& id_array,
                       const ArrayIn<i64>& start_array, bool skip_special, bool as_bytes) {
    const std::span<const u32> ids = span_of(id_array);
    const std::span<const i64> starts = span_of(start_array);
    Call call(decoder, skip_special, as_bytes);
    nb::list texts;
    for (size_t row = 0; row + 1 < starts.size(); ++row) {
        const u64 start = u64(starts[row]);
        const u64 end = u64(starts[row + 1]);
        if (start > end || end > ids.size()) {
            throw BadInput("row " + std::to_string(row) + " lies outside the batch's ids");
        }
        const nb::object text = call.decode(ArrayIds(ids.subspan(start, end - start)));
        if (text.is_none()) {
            return text;
        }
        texts.append(text);
    }
    return texts;
}

nb::object decode_token(const Decoder& decoder, nb::handle number, bool first) {
    u32 id = 0;
    if (!nb::try_cast(number, id, false) || !decoder.table.has(id)) {
        return nb::none();
    }
    const std::string bytes = decoder.table.decode_token(id, {.first = first});
    return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void bind_decode(nb::module_& module) {
    using Kind = Rewrite::Kind;
    nb::enum_<Kind>(module, "RewriteKind")
        .value("REPLACE", Kind::kReplace)
        .value("REPLACE_IN_FIRST", Kind::kReplaceInFirst)
        .value("REPLACE_IN_LAST", Kind::kReplaceInLast)
        .value("REPLACE_BEFORE_LAST", Kind::kReplaceBeforeLast)
        .value("STRIP_FIRST", Kind::kStripFirst)
        .value("SPACE", Kind::kSpace)
        .value("CONTINUE", Kind::kContinue)
        .value("ALPHABET", Kind::kAlphabet)
        .value("BYTE_PIECE", Kind::kBytePiece);
    nb::class_<Rewrite>(module, "Rewrite")
        .def(nb::init<Kind, std::string, std::string>(), "kind"_a, "target"_a = "",
             "content"_a = "");
    nb::class_<Decoder>(module, "TokenTable")
        .def(
            "__init__",
            [](Decoder* self, const Pieces& pieces, const Pieces& literal,
               const std::vector<u32>& special_ids, std::vector<Rewrite> rewrites, u8 stripped,
               size_t strip_count, bool first_until_text) {
                new (self) Decoder{TokenTable(pieces, literal, special_ids, std::move(rewrites)),
                                   char(stripped), strip_count, first_until_text};
            },
            nb::keep_alive<1, 2>())
        .def("decode", decode, nb::lock_self(), "ids"_a.none().lock(), "skip_special"_a,
             "as_bytes"_a)
        .def("decode_rows", decode_rows, nb::lock_self())
        .def("decode_token", decode_token);
}

}  // namespace tokenloom::python
