// The module, and the errors that it raises.
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

void set_error(const char* kind, std::string_view cause, std::optional<size_t> row = {}) {
    const nb::object type = nb::module_::import_("tokenloom.errors").attr(kind);
    const nb::object error = row ? type(str_of(cause), "row"_a = *row) : type(str_of(cause));
    PyErr_SetObject(type.ptr(), error.ptr());
}

void translate(const std::exception_ptr& thrown, void*) {
    try {
        std::rethrow_exception(thrown);
    } catch (const BadTable& error) {
        set_error("FormatError", error.what());
    } catch (const BadRow& error) {
        set_error("InputError", error.what(), error.row);
    } catch (const BadInput& error) {
        set_error("InputError", error.what());
    }
}

}  // namespace

void raise_error(const char* kind, std::string_view cause, std::optional<size_t> row) {
    set_error(kind, cause, row);
    throw nb::python_error();
}

}  // namespace tokenloom::python

NB_MODULE(_kernel, module) {
    using namespace tokenloom::python;
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    bind_vocabulary(module);
    bind_stages(module);
    bind_models(module);
    bind_engine(module);
    bind_image(module);
    bind_shortcut(module);
    bind_ids(module);
    bind_arrow_in(module);
    bind_arrow_out(module);
    bind_decode(module);
    bind_breaks(module);
    bind_inputs(module);
    bind_training(module);
}
