// Arrow columns of strings as documents, read where they lie. The engine checks their UTF-8.
#include <optional>

#include "base/interrupt.h"
#include "python/arrow.h"
#include "python/documents.h"

namespace tokenloom::python {
namespace {

using arrow::Array;
using arrow::Schema;
using arrow::Stream;

constexpr size_t kRowsBetweenSignalChecks = 1 << 16;

enum class Layout { kNulls, kOffsets32, kOffsets64, kViews };

void check_column(bool sound) {
    if (!sound) {
        throw BadInput("is a damaged Arrow column");
    }
}

Layout layout_of(const Schema& schema) {
    const std::string_view format = (schema.dictionary ? *schema.dictionary : schema).format;
    if (format == "u" || format == "z") {
        return Layout::kOffsets32;
    }
    if (format == "U" || format == "Z") {
        return Layout::kOffsets64;
    }
    if (format == "vu" || format == "vz") {
        return Layout::kViews;
    }
    if (format == "n") {
        return Layout::kNulls;
    }
    if (format == "+s") {
        raise_error("InputTypeError", "must be one column, not a table or a struct");
    }
    raise_error("InputTypeError", "must be a column of strings, not one of Arrow's format '" +
                                      std::string(format) + "'");
}

// The interface gives no sizes of buffers, so beyond this the producer has to be trusted.
void check_shape(const Array& array, i64 buffers) {
    check_column(array.length >= 0 && array.offset >= 0 && array.n_buffers >= buffers);
    check_column(buffers == 0 || array.length == 0 || (array.buffers && array.buffers[1]));
}

template <class T>
T element(const void* buffer, i64 index) {
    return load<T>(static_cast<const char*>(buffer) + size_t(index) * sizeof(T));
}

// Here and below, `slot` is a row plus the array's offset.
bool is_null(const Array& array, i64 slot) {
    const void* const validity = array.buffers[0];
    return array.null_count != 0 && validity && !(element<u8>(validity, slot / 8) >> slot % 8 & 1);
}

Document text_at(const void* buffer, i64 begin, i64 end) {
    check_column(0 <= begin && begin <= end && (buffer || begin == end));
    const char* const data = begin == end ? "" : static_cast<const char*>(buffer) + begin;
    return {data, size_t(end - begin), Units::kUtf8};
}

template <class Offset>
Document between_offsets(const Array& array, i64 slot) {
    const void* const offsets = array.buffers[1];
    return text_at(array.buffers[2], element<Offset>(offsets, slot),
                   element<Offset>(offsets, slot + 1));
}

// The buffers are: validity, views, any number with text, and the sizes of those.
Document behind_view(const Array& array, i64 slot) {
    struct View {
        i32 size, prefix, buffer, begin;
    };
    constexpr i32 kLongestInline = 12;
    const View view = element<View>(array.buffers[1], slot);
    if (view.size <= kLongestInline) {
        const i64 begin = slot * i64(sizeof view) + i64(sizeof view.size);
        return text_at(array.buffers[1], begin, begin + view.size);
    }
    check_column(0 <= view.buffer && view.buffer < array.n_buffers - 3);
    const i64 end = i64(view.begin) + view.size;
    check_column(end <= element<i64>(array.buffers[array.n_buffers - 1], view.buffer));
    return text_at(array.buffers[2 + view.buffer], view.begin, end);
}

std::optional<Document> string_at(const Array& array, Layout layout, i64 row) {
    const i64 slot = array.offset + row;
    if (layout == Layout::kNulls || is_null(array, slot)) {
        return std::nullopt;
    }
    return layout == Layout::kViews       ? behind_view(array, slot)
           : layout == Layout::kOffsets32 ? between_offsets<i32>(array, slot)
                                          : between_offsets<i64>(array, slot);
}

i64 index_at(const void* indices, char format, i64 slot) {
    switch (format) {
        case 'c':
            return element<std::int8_t>(indices, slot);
        case 'C':
            return element<u8>(indices, slot);
        case 's':
            return element<std::int16_t>(indices, slot);
        case 'S':
            return element<u16>(indices, slot);
        case 'i':
            return element<i32>(indices, slot);
        case 'I':
            return element<u32>(indices, slot);
        default:
            check_column(format == 'l' || format == 'L');
            return element<i64>(indices, slot);
    }
}

std::optional<Document> looked_up(const Array& array, char format, Layout layout, i64 row) {
    const i64 slot = array.offset + row;
    if (is_null(array, slot)) {
        return std::nullopt;
    }
    const i64 index = index_at(array.buffers[1], format, slot);
    check_column(0 <= index && index < array.dictionary->length);
    return string_at(*array.dictionary, layout, index);
}

void append_rows(const Schema& schema, const Array& array, std::vector<Document>& items) {
    const Layout layout = layout_of(schema);
    if (schema.dictionary) {
        check_column(array.dictionary != nullptr);
        check_shape(array, 2);
    }
    check_shape(schema.dictionary ? *array.dictionary : array, layout == Layout::kNulls ? 0 : 3);
    for (i64 row = 0; row < array.length; ++row) {
        const std::optional<Document> text = schema.dictionary
                                                 ? looked_up(array, schema.format[0], layout, row)
                                                 : string_at(array, layout, row);
        if (!text) {
            raise_error("InputTypeError", "is null; drop or fill the column's nulls", items.size());
        }
        items.push_back(*text);
        if (items.size() % kRowsBetweenSignalChecks == 0) {
            check_signals();
        }
    }
}

template <class T>
arrow::Owned<T> take(Stream& stream, int (*get)(Stream*, T*)) {
    arrow::Owned<T> structure(new T{});
    int status = 0;
    // The producer may wait for threads of its own that need the GIL.
    without_gil([&] {
        const Unwatched unwatched;
        status = get(&stream, structure.get());
    });
    // A failure leaves the structure undefined.
    if (status != 0) {
        structure->release = nullptr;
    }
    check_signals();
    if (status != 0) {
        const char* const cause = stream.get_last_error(&stream);
        throw BadInput(std::string("cannot be read: ") + (cause ? cause : std::strerror(status)));
    }
    return structure;
}

Documents documents_of_array(nb::handle schema, nb::handle array) {
    arrow::Owned<Array> rows = arrow::moved_from<Array>(array);
    Documents documents;
    append_rows(*arrow::moved_from<Schema>(schema), *rows, documents.items);
    documents.owner = arrow::capsule_of(std::move(rows));
    return documents;
}

Documents documents_of_stream(nb::handle capsule) {
    const arrow::Owned<Stream> owned = arrow::moved_from<Stream>(capsule);
    Stream& stream = *owned;
    const arrow::Owned<Schema> schema = take(stream, stream.get_schema);
    layout_of(*schema);  // A stream with no chunks has a type too.
    nb::list chunks;
    Documents documents{chunks, {}};
    for (auto chunk = take(stream, stream.get_next); chunk->release;
         chunk = take(stream, stream.get_next)) {
        append_rows(*schema, *chunk, documents.items);
        chunks.append(arrow::capsule_of(std::move(chunk)));
    }
    return documents;
}

}  // namespace

void bind_arrow_in(nb::module_& module) {
    module.def("documents_of_array", documents_of_array, "schema"_a.none(), "array"_a.none());
    module.def("documents_of_stream", documents_of_stream, "stream"_a.none());
}

}  // namespace tokenloom::python
