// Giving up the GIL, and noticing signals meanwhile.
#include <thread>

#include "base/interrupt.h"
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

// Each look costs a wait for the GIL, which a busy thread keeps for 5 ms.
constexpr std::chrono::milliseconds kBetweenLooks(40);

// Python code has raised, and its exception waits in the thread's state.
struct Raised : std::exception {};

// While Python exits, it ends a daemon thread that asks for the GIL by unwinding its stack. That
// would release Python objects without the GIL, so the thread sleeps here instead.
template <class Action>
void outlasting_exit(Action action) {
    struct Sleeper {
        ~Sleeper() {
            while (!is_done) {
                std::this_thread::sleep_for(std::chrono::hours(1));
            }
        }
        bool is_done = false;
    } sleeper;
    action();
    sleeper.is_done = true;
}

// `succeeds` runs Python code, through the C API alone.
template <class Succeeds>
void with_gil(PyThreadState* state, Succeeds succeeds) {
    const Unwatched unwatched;
    bool succeeded = false;
    outlasting_exit([&] {
        PyEval_RestoreThread(state);
        succeeded = succeeds();
        PyEval_SaveThread();
    });
    if (!succeeded) {
        throw Raised();
    }
}

}  // namespace

void check_signals() {
    if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
    }
}

void without_gil(const std::function<void()>& work) {
    PyThreadState* const state = PyEval_SaveThread();
    std::exception_ptr failure;
    try {
        const Watch watch([state] { with_gil(state, [] { return PyErr_CheckSignals() == 0; }); },
                          kBetweenLooks);
        work();
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    outlasting_exit([state] { PyEval_RestoreThread(state); });
    if (PyErr_Occurred()) {
        throw nb::python_error();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

std::function<void(size_t)> callable_without_gil(nb::handle function) {
    return [function, state = PyThreadState_Get()](size_t number) {
        with_gil(state, [&] {
            PyObject* const result = PyObject_CallFunction(function.ptr(), "n", Py_ssize_t(number));
            Py_XDECREF(result);
            return result != nullptr;
        });
    };
}

std::function<bool(std::string_view)> predicate_without_gil(nb::handle function) {
    return [function, state = PyThreadState_Get()](std::string_view bytes) {
        bool holds = false;
        with_gil(state, [&] {
            PyObject* const argument = PyBytes_FromStringAndSize(bytes.data(), bytes.size());
            PyObject* const result =
                argument ? PyObject_CallFunctionObjArgs(function.ptr(), argument, nullptr)
                         : nullptr;
            holds = result == Py_True;
            Py_XDECREF(argument);
            Py_XDECREF(result);
            return result != nullptr;
        });
        return holds;
    };
}

}  // namespace tokenloom::python
