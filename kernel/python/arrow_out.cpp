// Rows of ids as an Arrow array of type large_list<uint32>, which shares their memory.
#include <algorithm>

#include "python/arrow.h"

namespace tokenloom::python {
namespace {

using arrow::Array;
using arrow::Owned;
using arrow::Schema;

// What a Schema or an Array keeps alive. A consumer may move a child out and release it apart from
// its parent, on any thread; an `ArrayIn` takes the GIL itself when its last copy goes.
template <class T, class Element = u32>
struct Kept {
    Owned<T> child;
    ArrayIn<Element> values;
    T* children[1] = {child.get()};
    const void* buffers[2] = {nullptr, values.is_valid() ? values.data() : nullptr};

    static void release(T* structure) {
        delete static_cast<Kept*>(structure->private_data);
        structure->release = nullptr;
    }
};

template <class T, class Element>
Owned<T> structure_of(std::unique_ptr<Kept<T, Element>> kept) {
    Owned<T> structure(new T{});
    structure->n_children = kept->child ? 1 : 0;
    structure->children = kept->children;
    structure->release = Kept<T, Element>::release;
    structure->private_data = kept.release();
    return structure;
}

Owned<Schema> schema_of(const char* format, const char* name, Owned<Schema> child = {}) {
    // No value is null, but only with this flag does the type equal `large_list(uint32())`.
    constexpr i64 kNullable = 2;
    Owned<Schema> schema =
        structure_of(std::unique_ptr<Kept<Schema>>(new Kept<Schema>{std::move(child), {}}));
    schema->format = format;
    schema->name = name;
    schema->flags = kNullable;
    return schema;
}

template <class Element>
Owned<Array> array_of(const ArrayIn<Element>& values, size_t length, Owned<Array> child = {}) {
    std::unique_ptr<Kept<Array, Element>> kept(new Kept<Array, Element>{std::move(child), values});
    const void** const buffers = kept->buffers;
    Owned<Array> array = structure_of(std::move(kept));
    array->length = i64(length);
    array->n_buffers = 2;
    array->buffers = buffers;
    return array;
}

// A request for another form of list may go unmet, but one for other data has to be refused.
void check_request(const Schema& requested) {
    const std::string format = requested.format;
    if (!format.starts_with("+l") && !format.starts_with("+L") && !format.starts_with("+v") &&
        !format.starts_with("+w")) {
        raise_error("InputTypeError",
                    "a batch is a column of lists, not one of Arrow's format '" + format + "'");
    }
}

nb::tuple arrow_rows(const ArrayIn<u32>& ids, const ArrayIn<i64>& starts, nb::handle requested) {
    if (!requested.is_none()) {
        check_request(arrow::contents_of<Schema>(requested));
    }
    const std::span<const i64> bounds = span_of(starts);
    if (bounds.empty() || bounds.front() < 0 || bounds.back() > i64(ids.size()) ||
        !std::is_sorted(bounds.begin(), bounds.end())) {
        throw BadInput("the rows do not lie within the ids");
    }
    return nb::make_tuple(
        arrow::capsule_of(schema_of("+L", "", schema_of("I", "item"))),
        arrow::capsule_of(array_of(starts, bounds.size() - 1, array_of(ids, ids.size()))));
}

}  // namespace

void bind_arrow_out(nb::module_& module) {
    module.def("arrow_rows", arrow_rows, "ids"_a, "starts"_a, "requested_schema"_a.none());
}

}  // namespace tokenloom::python
