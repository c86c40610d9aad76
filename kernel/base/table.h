#pragma once

#include <memory>
#include <span>

#include "base/basics.h"

namespace tokenloom {

// A read-only array that does not care where its items lie. A builder fills an ordinary container
// and hands it over; or the items lie in a mapped file (see base/image.h). Copies share the items.
template <class T>
class Table {
public:
    Table() = default;

    template <class Container>
    static Table of(Container container) {
        auto held = std::make_shared<const Container>(std::move(container));
        const std::span<const T> items(held->data(), held->size());
        return {items, std::move(held)};
    }

    // `owner` keeps the items alive.
    Table(std::span<const T> items, std::shared_ptr<const void> owner)
        : items_(items), owner_(std::move(owner)) {}

    const T* data() const { return items_.data(); }
    const T* begin() const { return data(); }
    const T* end() const { return data() + size(); }
    const T& operator[](size_t index) const { return items_[index]; }
    size_t size() const { return items_.size(); }
    bool empty() const { return items_.empty(); }

private:
    std::span<const T> items_;
    std::shared_ptr<const void> owner_;
};

}  // namespace tokenloom
