// What the files that see Python share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/basics.h"

namespace tokenloom::python {

namespace nb = nanobind;
using namespace nb::literals;

template <class T>
using ArrayIn = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
using ArrayOut = nb::ndarray<nb::numpy, T>;

template <class T>
std::span<const T> span_of(const ArrayIn<T>& array) {
    return {array.data(), array.size()};
}

template <class T>
std::vector<T> vector_of(const ArrayIn<T>& array) {
    return {array.data(), array.data() + array.size()};
}

// Hands a container's memory to NumPy, as elements of type T.
template <class T, class Container>
ArrayOut<T> to_numpy(Container container, std::initializer_list<size_t> shape) {
    auto held = std::make_unique<Container>(std::move(container));
    void* data = held->data();
    nb::capsule owner(held.get(),
                      [](void* kept) noexcept { delete static_cast<Container*>(kept); });
    held.release();
    return ArrayOut<T>(data, shape, owner);
}

// The UTF-8 of a `str`, or the contents of a `bytes`, for as long as the object lives.
std::string_view bytes_of(nb::handle text);

// With U+FFFD for invalid bytes, as Python's errors="replace" does.
nb::str str_of(std::string_view bytes);

nb::bytes copy_of(std::string_view bytes);

// Raises the class of this name from tokenloom.errors. `row` is that of the text at fault.
[[noreturn]] void raise_error(const char* kind, std::string_view cause,
                              std::optional<size_t> row = {});

nb::list list_of(std::span<const u32> ids);
nb::list list_of(std::span<const i64> ids);  // Each must be an id all the same.

// Throws what a signal's handler raises, such as KeyboardInterrupt. It needs the GIL.
void check_signals();

// Runs `work` with the GIL released, and with its checkpoints watching for signals.
void without_gil(const std::function<void()>& work);

// The result of `work`, computed in that way.
template <class Work>
auto computed(Work work) {
    std::optional<decltype(work())> result;
    without_gil([&] { result.emplace(work()); });
    return std::move(*result);
}

// A Python function of one number, for this thread to call from within `without_gil`.
std::function<void(size_t)> callable_without_gil(nb::handle function);

// The same for a Python function that takes bytes and returns True or False.
std::function<bool(std::string_view)> predicate_without_gil(nb::handle function);

void bind_vocabulary(nb::module_& module);
void bind_stages(nb::module_& module);
void bind_models(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_image(nb::module_& module);
void bind_shortcut(nb::module_& module);
void bind_ids(nb::module_& module);
void bind_arrow_in(nb::module_& module);
void bind_arrow_out(nb::module_& module);
void bind_decode(nb::module_& module);
void bind_breaks(nb::module_& module);
void bind_inputs(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace tokenloom::python
