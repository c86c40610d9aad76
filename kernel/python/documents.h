#pragma once

#include "python/bindings.h"
#include "text/document.h"

namespace tokenloom::python {

// Texts that the kernel can read without the GIL. `owner` keeps their memory alive.
struct Documents {
    nb::object owner;
    std::vector<Document> items;

    // From an iterable of `str` and `bytes`. No text is copied, and none gains a UTF-8 form.
    static Documents of(nb::handle texts);
};

// Whether `text` is a `str` or `bytes`.
bool read_document(PyObject* text, Document& document);

// The same for a lone text, with an error if it is neither.
Document document_of(nb::handle text);

}  // namespace tokenloom::python
