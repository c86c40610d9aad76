// What the compiled cache needs of the kernel: images of engines, and recipes of stages.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engine/engine.h"
#include "engine/engine_image.h"
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

// `write` must not keep the view that it is given.
void write_image(const Engine& engine, const Pieces& pieces, const Pieces& folded,
                 const nb::callable& write) {
    ImageWriter image;
    write_parts(engine.parts(), image);
    image(pieces, folded);
    image.finish([&](std::string_view bytes) {
        char* const data = const_cast<char*>(bytes.empty() ? "" : bytes.data());
        write(nb::steal(PyMemoryView_FromMemory(data, Py_ssize_t(bytes.size()), PyBUF_READ)));
    });
}

nb::tuple read_image(const ArrayIn<u8>& bytes, std::shared_ptr<const Pipeline> pipeline) {
    ImageReader image({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                      std::make_shared<ArrayIn<u8>>(bytes));
    EngineParts parts = read_parts(std::move(pipeline), image);
    Pieces pieces, folded;
    image(pieces, folded);
    const std::shared_ptr<Model> model = std::const_pointer_cast<Model>(parts.model);
    return nb::make_tuple(std::make_shared<Engine>(std::move(parts)), model, std::move(pieces),
                          std::move(folded));
}

// Makes each static method of a class note its call in the `recipe` of its result.
void record_recipes(nb::handle type) {
    const nb::object members = type.attr("__dict__").attr("copy")();
    for (const nb::handle name : members) {
        const nb::object make = type.attr(name);
        if (std::string_view(Py_TYPE(make.ptr())->tp_name) != "nanobind.nb_func") {
            continue;
        }
        const nb::tuple maker = nb::make_tuple(type.attr("__name__"), name);
        type.attr(name) = nb::cpp_function([make, maker](nb::args given, nb::kwargs named) {
            nb::object made = make(*given, **named);
            made.attr("recipe") = nb::make_tuple(maker, given, named);
            return made;
        });
    }
}

}  // namespace

void bind_image(nb::module_& module) {
    module.def("write_image", write_image);
    module.def("read_image", read_image);
    for (const char* name : {"Automaton", "Rule", "Stage"}) {
        record_recipes(module.attr(name));
    }
}

}  // namespace tokenloom::python
