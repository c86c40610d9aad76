#include <thread>

#include "base/interrupt.h"
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

// A signal's handler has raised, and its exception waits in the thread's state.
struct Signalled : std::exception {};

// While Python exits, it ends a daemon thread that asks for the GIL by unwinding its stack. That
// would release Python objects without the GIL, so the thread sleeps here instead.
void take_gil(PyThreadState* state) {
    struct Sleeper {
        ~Sleeper() {
            while (!has_gil) {
                std::this_thread::sleep_for(std::chrono::hours(1));
            }
        }
        bool has_gil = false;
    } sleeper;
    PyEval_RestoreThread(state);
    sleeper.has_gil = true;
}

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

void check_signals() {
    if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
    }
}

void without_gil(const std::function<void()>& work) {
    PyThreadState* state = PyEval_SaveThread();
    std::exception_ptr failure;
    const auto poll = [&state] {
        take_gil(state);
        const bool raised = PyErr_CheckSignals() != 0;
        state = PyEval_SaveThread();
        if (raised) {
            throw Signalled();
        }
    };
    try {
        const Watch watch(poll, std::chrono::milliseconds(40));
        work();
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    take_gil(state);
    if (PyErr_Occurred()) {
        throw nb::python_error();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

std::string_view bytes_of(nb::handle text) {
    if (PyBytes_Check(text.ptr())) {
        return {PyBytes_AS_STRING(text.ptr()), size_t(PyBytes_GET_SIZE(text.ptr()))};
    }
    if (!PyUnicode_Check(text.ptr())) {
        raise_error("InputTypeError",
                    std::string("expected str or bytes, not ") + Py_TYPE(text.ptr())->tp_name);
    }
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (!data) {
        PyErr_Clear();
        throw BadInput(std::string("a lone surrogate cannot be part of ") + nb::repr(text).c_str());
    }
    return {data, size_t(size)};
}

nb::str str_of(std::string_view bytes) {
    PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "replace");
    if (!text) {
        throw nb::python_error();
    }
    return nb::steal<nb::str>(text);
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
    bind_ids(module);
    bind_arrow_in(module);
    bind_arrow_out(module);
    bind_decode(module);
    bind_breaks(module);
    bind_inputs(module);
    bind_training(module);
}
