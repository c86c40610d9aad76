// Ids as Python lists and as text.
#include <charconv>

#include "base/buffer.h"
#include "python/collector_pause.h"

namespace tokenloom::python {
namespace {

// One int object for each id that has been asked for, kept for good. The GIL guards this. Without
// one it stays empty, since threads would contend for the reference counts.
std::vector<PyObject*> shared_ints;
#ifdef Py_GIL_DISABLED
constexpr bool kSharesInts = false;
#else
constexpr bool kSharesInts = true;
#endif

PyObject* shared_int(u32 id) {
    return id < shared_ints.size() ? shared_ints[id] : nullptr;
}

TOKENLOOM_NOINLINE PyObject* new_int(u32 id) {
    PyObject* const object = PyLong_FromUnsignedLong(id);
    if (!object) {
        throw nb::python_error();
    }
    if (kSharesInts && id < kNoId) {
        shared_ints.resize(std::max<size_t>(shared_ints.size(), id + 1));
        shared_ints[id] = Py_NewRef(object);
    }
    return object;
}

template <class Id>
nb::list list_of_shared(std::span<const Id> ids) {
    constexpr size_t kStep = 128;
    constexpr size_t kBetweenSignalChecks = 1 << 20;
    nb::list list = nb::steal<nb::list>(PyList_New(Py_ssize_t(ids.size())));
    if (!list.ptr()) {
        throw nb::python_error();
    }
    PyObject** const items = PySequence_Fast_ITEMS(list.ptr());
    for (size_t first = 0; first < ids.size(); first += kStep) {
        const size_t end = std::min(first + kStep, ids.size());
        for (size_t index = first; index < end; ++index) {
            prefetch(shared_int(u32(ids[index])));
        }
        for (size_t index = first; index < end; ++index) {
            PyObject* const shared = shared_int(u32(ids[index]));
            items[index] = shared ? Py_NewRef(shared) : new_int(u32(ids[index]));
        }
        if (end % kBetweenSignalChecks == 0) [[unlikely]] {
            check_signals();
        }
    }
    return list;
}

template <class Visit>
void each_row(const ArrayIn<u32>& ids, const ArrayIn<i64>& starts, Visit visit) {
    const std::span<const i64> bounds = span_of(starts);
    for (size_t row = 1; row < bounds.size(); ++row) {
        const i64 begin = bounds[row - 1];
        const i64 end = bounds[row];
        if (begin < 0 || end < begin || size_t(end) > ids.size()) {
            throw BadInput("row " + std::to_string(row - 1) + " does not lie within the ids");
        }
        visit(span_of(ids).subspan(size_t(begin), size_t(end - begin)));
        if (row % 4096 == 0) {
            check_signals();
        }
    }
}

nb::list lists_of(const ArrayIn<u32>& ids, const ArrayIn<i64>& starts) {
    const CollectorPause pause;
    nb::list rows;
    each_row(ids, starts, [&](std::span<const u32> row) { rows.append(list_of(row)); });
    return rows;
}

nb::bytes format_ids(const ArrayIn<u32>& ids, const ArrayIn<i64>& starts) {
    constexpr size_t kLongest = 11;
    Buffer<char> text;
    each_row(ids, starts, [&](std::span<const u32> row) {
        char* out = text.room(row.size() * kLongest + 1);
        for (const u32 id : row) {
            out = std::to_chars(out, out + kLongest, id).ptr;
            *out++ = ' ';
        }
        out -= !row.empty();
        *out++ = '\n';
        text.end_at(out);
    });
    return nb::bytes(text.data(), text.size());
}

}  // namespace

nb::list list_of(std::span<const u32> ids) {
    return list_of_shared(ids);
}

nb::list list_of(std::span<const i64> ids) {
    return list_of_shared(ids);
}

void bind_ids(nb::module_& module) {
    module.def("lists_of", lists_of);
    module.def("format_ids", format_ids);
    module.def("untracked", [](nb::tuple items) {
        PyObject_GC_UnTrack(items.ptr());
        return items;
    });
}

}  // namespace tokenloom::python
