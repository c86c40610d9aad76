// The Arrow C data and stream interfaces, whose layouts the Arrow project has frozen, and the
// capsules that carry them between Python libraries.
#pragma once

#include "python/bindings.h"

namespace tokenloom::python::arrow {

struct Schema {
    static constexpr const char* kCapsule = "arrow_schema";

    const char* format;
    const char* name;
    const char* metadata;
    i64 flags;
    i64 n_children;
    Schema** children;
    Schema* dictionary;
    void (*release)(Schema*);
    void* private_data;
};

struct Array {
    static constexpr const char* kCapsule = "arrow_array";

    i64 length;
    i64 null_count;
    i64 offset;
    i64 n_buffers;
    i64 n_children;
    const void** buffers;
    Array** children;
    Array* dictionary;
    void (*release)(Array*);
    void* private_data;
};

struct Stream {
    static constexpr const char* kCapsule = "arrow_array_stream";

    int (*get_schema)(Stream*, Schema*);
    int (*get_next)(Stream*, Array*);
    const char* (*get_last_error)(Stream*);
    void (*release)(Stream*);
    void* private_data;
};

// A structure with no `release` is empty, or has had its contents moved elsewhere.
struct Release {
    template <class T>
    void operator()(T* structure) const {
        if (structure->release) {
            structure->release(structure);
        }
        delete structure;
    }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

template <class T>
nb::capsule capsule_of(Owned<T> structure) {
    nb::capsule capsule(structure.get(), T::kCapsule,
                        [](void* kept) noexcept { Release()(static_cast<T*>(kept)); });
    structure.release();
    return capsule;
}

template <class T>
T& contents_of(nb::handle capsule) {
    if (!PyCapsule_IsValid(capsule.ptr(), T::kCapsule)) {
        raise_error("InputTypeError", std::string("expected a capsule named ") + T::kCapsule);
    }
    T* const structure = static_cast<T*>(PyCapsule_GetPointer(capsule.ptr(), T::kCapsule));
    if (!structure->release) {
        throw BadInput(std::string("this ") + T::kCapsule + " capsule has been used already");
    }
    return *structure;
}

// Whoever else holds the capsule can then no longer release what is being read.
template <class T>
Owned<T> moved_from(nb::handle capsule) {
    T& source = contents_of<T>(capsule);
    Owned<T> structure(new T(source));
    source.release = nullptr;
    return structure;
}

}  // namespace tokenloom::python::arrow
