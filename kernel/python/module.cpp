// The module, and the errors that it raises.
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

void set_error(const char* kind, std::string_view message) {
    const nb::object type = nb::module_::import_("tokenloom.errors").attr(kind);
    PyErr_SetObject(type.ptr(), str_of(message).ptr());
}

void translate(const std::exception_ptr& thrown, void*) {
    try {
        std::rethrow_exception(thrown);
    } catch (const BadTable& error) {
        set_error("FormatError", error.what());
    } catch (const BadInput& error) {
        set_error("InputError", error.what());
    }
}

}  // namespace

void raise_error(const char* kind, std::string_view message) {
    set_error(kind, message);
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
    bind_shortcut(module);
    bind_ids(module);
    bind_arrow_in(module);
    bind_arrow_out(module);
    bind_decode(module);
    bind_breaks(module);
    bind_inputs(module);
    bind_training(module);
}
