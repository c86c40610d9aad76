// `Tokenizer.encode`, without a Python frame for its two commonest calls. With its keyword
// defaults, that frame takes up to a fifth of the time for a line of text.
#include "python/bindings.h"

// This must follow Python.h.
#include <structmember.h>

namespace tokenloom::python {
namespace {

// It wraps the method, and is never freed.
struct Shortcut {
    PyObject base;
    vectorcallfunc call;
    PyObject* attributes;
    PyObject* method;
    // Names: of the one keyword that is understood here, and of the tokenizer's two bound calls.
    PyObject* add_special;
    PyObject* encode_usual;
    PyObject* encode_bare;
};

PyObject* call(PyObject* callable, PyObject* const* arguments, size_t flags, PyObject* keywords) {
    const Shortcut& self = *reinterpret_cast<Shortcut*>(callable);
    const bool is_plain = !keywords || (PyTuple_GET_SIZE(keywords) == 1 &&
                                        PyTuple_GET_ITEM(keywords, 0) == self.add_special);
    if (is_plain && PyVectorcall_NARGS(flags) == 2) {
        PyObject* const adds = keywords ? arguments[2] : Py_True;
        if (PyBool_Check(adds)) {
            PyObject* const name = adds == Py_True ? self.encode_usual : self.encode_bare;
            return PyObject_VectorcallMethod(name, arguments, 2, nullptr);
        }
    }
    return PyObject_Vectorcall(self.method, arguments, flags, keywords);
}

PyObject* bind(PyObject* self, PyObject* instance, PyObject*) {
    return instance ? PyMethod_New(self, instance) : Py_NewRef(self);
}

// As a function is pickled: by its name.
PyObject* reduce(PyObject* self, PyObject*) {
    return PyObject_GetAttrString(self, "__qualname__");
}

PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
    {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, attributes), READONLY, nullptr},
    {}};
PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                       {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                       {Py_tp_methods, methods},
                       {Py_tp_members, members},
                       {Py_tp_getset, properties},
                       {}};
PyType_Spec spec = {"tokenloom._kernel.Shortcut", sizeof(Shortcut), 0,
                    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                        Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                    slots};

PyObject* checked(PyObject* object) {
    if (!object) {
        throw nb::python_error();
    }
    return object;
}

nb::object with_shortcuts(nb::handle method) {
    auto* const type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)));
    const nb::handle made = checked(PyType_GenericAlloc(type, 0));
    Shortcut& self = *reinterpret_cast<Shortcut*>(made.ptr());
    self.call = call;
    self.method = Py_NewRef(method.ptr());
    self.add_special = checked(PyUnicode_InternFromString("add_special"));
    self.encode_usual = checked(PyUnicode_InternFromString("_encode_usual"));
    self.encode_bare = checked(PyUnicode_InternFromString("_encode_bare"));
    return nb::module_::import_("functools").attr("update_wrapper")(made, method);
}

}  // namespace

void bind_shortcut(nb::module_& module) {
    module.def("with_shortcuts", with_shortcuts);
}

}  // namespace tokenloom::python
