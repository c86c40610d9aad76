// Python's `str` and `bytes`, to and from UTF-8.
#include "python/bindings.h"

namespace tokenloom::python {
namespace {

// Python makes a string of this many bytes in a few hundredths of a second. Longer ones are made
// in parts, with a look for signals after each.
constexpr size_t kLongestAtOnce = 8 << 20;
constexpr size_t kPart = 1 << 20;

template <class Object>
Object owned(PyObject* object) {
    if (!object) {
        throw nb::python_error();
    }
    return nb::steal<Object>(object);
}

// Takes whole characters off the front of `rest`.
nb::str next_part(std::string_view& rest) {
    auto size = Py_ssize_t(std::min(rest.size(), kPart));
    Py_ssize_t* const used = rest.size() > kPart ? &size : nullptr;
    auto part = owned<nb::str>(PyUnicode_DecodeUTF8Stateful(rest.data(), size, "replace", used));
    rest.remove_prefix(size_t(size));
    return part;
}

nb::str long_str_of(std::string_view bytes) {
    std::vector<nb::str> parts;
    Py_ssize_t length = 0;
    Py_UCS4 highest = 0;
    while (!bytes.empty()) {
        PyObject* const part = parts.emplace_back(next_part(bytes)).ptr();
        length += PyUnicode_GET_LENGTH(part);
        highest = std::max<Py_UCS4>(highest, PyUnicode_MAX_CHAR_VALUE(part));
        check_signals();
    }
    auto whole = owned<nb::str>(PyUnicode_New(length, highest));
    Py_ssize_t done = 0;
    for (nb::str& part : parts) {
        const Py_ssize_t copied =
            PyUnicode_CopyCharacters(whole.ptr(), done, part.ptr(), 0, length);
        if (copied < 0) {
            throw nb::python_error();
        }
        done += copied;
        part.reset();
        check_signals();
    }
    return whole;
}

}  // namespace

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
    if (bytes.size() > kLongestAtOnce) [[unlikely]] {
        return long_str_of(bytes);
    }
    return owned<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "replace"));
}

nb::bytes copy_of(std::string_view bytes) {
    auto copy = owned<nb::bytes>(PyBytes_FromStringAndSize(nullptr, Py_ssize_t(bytes.size())));
    for (size_t done = 0; done < bytes.size(); done += kLongestAtOnce) {
        if (done > 0) {
            check_signals();
        }
        bytes.copy(PyBytes_AS_STRING(copy.ptr()) + done, kLongestAtOnce, done);
    }
    return copy;
}

}  // namespace tokenloom::python
