#include "python/documents.h"

namespace tokenloom::python {

bool read_document(PyObject* text, Document& document) {
    if (PyUnicode_Check(text)) {
#if PY_VERSION_HEX < 0x030C0000
        if (PyUnicode_READY(text) != 0) {
            throw nb::python_error();
        }
#endif
        const auto kind = PyUnicode_KIND(text);
        const Units units = PyUnicode_IS_ASCII(text)       ? Units::kAscii
                            : kind == PyUnicode_1BYTE_KIND ? Units::kLatin1
                            : kind == PyUnicode_2BYTE_KIND ? Units::kUcs2
                                                           : Units::kUcs4;
        document = {PyUnicode_DATA(text), size_t(PyUnicode_GET_LENGTH(text)), units};
        return true;
    }
    if (PyBytes_Check(text)) {
        document = {PyBytes_AS_STRING(text), size_t(PyBytes_GET_SIZE(text)), Units::kUtf8};
        return true;
    }
    return false;
}

Document document_of(nb::handle text) {
    Document document;
    if (!read_document(text.ptr(), document)) {
        raise_error("InputTypeError",
                    std::string("text must be str or bytes, not ") + Py_TYPE(text.ptr())->tp_name);
    }
    return document;
}

Documents Documents::of(nb::handle texts) {
    // A tuple, since another thread could change a list.
    Documents documents{nb::steal(PySequence_Tuple(texts.ptr())), {}};
    if (!documents.owner) {
        throw nb::python_error();
    }
    documents.items.resize(size_t(PyTuple_GET_SIZE(documents.owner.ptr())));
    for (size_t index = 0; index < documents.items.size(); ++index) {
        PyObject* const text = PyTuple_GET_ITEM(documents.owner.ptr(), index);
        if (!read_document(text, documents.items[index])) {
            raise_error("InputTypeError",
                        std::string("must be str or bytes, not ") + Py_TYPE(text)->tp_name, index);
        }
    }
    return documents;
}

}  // namespace tokenloom::python
