#include "chunking/breaks.h"

#include <nanobind/stl/optional.h>

#include "python/documents.h"

namespace tokenloom::python {
namespace {

// Searching this many characters takes about a millisecond.
constexpr size_t kWorthReleasing = 1 << 16;

}  // namespace

void bind_breaks(nb::module_& module) {
    nb::class_<Breaks>(module, "Breaks")
        .def(
            "__init__",
            [](Breaks* self, nb::handle text, const ArrayIn<i32>& offsets) {
                Document document;
                require(PyUnicode_Check(text.ptr()) && read_document(text.ptr(), document),
                        "the text must be a str");
                const auto* tokens = reinterpret_cast<const Offset*>(offsets.data());
                new (self) Breaks(document, {tokens, offsets.size() / 2});
            },
            "text"_a, "offsets"_a.noconvert(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def("reach", &Breaks::reach)
        .def("best_end", [](const Breaks& self, size_t floor, size_t furthest, i64 room) {
            const auto search = [&] { return self.best_end(floor, furthest, room); };
            return furthest - floor < kWorthReleasing ? search() : computed(search);
        });
}

}  // namespace tokenloom::python
