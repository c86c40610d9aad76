// An image is a compiled object as a run of bytes, whose tables are used where they lie. So a file
// that holds one can be mapped, and processes share its pages.
//
// A class takes part by listing its members in `fields`, which serves both directions:
//
//     void fields(auto& image) { image(size_, entries_); }
//
// An image has the size of its small fields, those fields, and then the tables, each starting on a
// cache line. It is in this build's own layout and holds no pointer. The reader keeps tables within
// the image, but trusts their contents: whoever stores an image must checksum it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/table.h"

namespace tokenloom {

constexpr size_t kImageAlignment = 64;

constexpr size_t aligned_in_image(size_t size) {
    return (size + kImageAlignment - 1) / kImageAlignment * kImageAlignment;
}

class ImageWriter {
public:
    void operator()(const auto&... fields) { (add(fields), ...); }

    // Passes the image to `write`, part by part. What was added must still be alive.
    void finish(const std::function<void(std::string_view)>& write) const;

private:
    template <class T>
    void add(const T& field) {
        if constexpr (requires(T& object) { object.fields(*this); }) {
            const_cast<T&>(field).fields(*this);
        } else {
            static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
            fields_.append(reinterpret_cast<const char*>(&field), sizeof field);
        }
    }

    template <class T>
    void add(const Table<T>& table) {
        add_table({reinterpret_cast<const char*>(table.data()), table.size() * sizeof(T)});
    }

    template <class T>
    void add(const std::optional<T>& field) {
        add(field.has_value());
        if (field) {
            add(*field);
        }
    }

    template <class T>
    void add(const std::vector<T>& items) {
        add_table({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)});
    }

    void add(const std::string& text) { add_table(text); }
    void add_table(std::string_view bytes);

    std::string fields_;
    std::vector<std::string_view> tables_;
};

class ImageReader {
public:
    // `bytes` starts on a cache line, and `owner` keeps it alive.
    ImageReader(std::string_view bytes, std::shared_ptr<const void> owner);

    void operator()(auto&... fields) { (read(fields), ...); }

private:
    template <class T>
    void read(T& field) {
        if constexpr (requires { field.fields(*this); }) {
            field.fields(*this);
        } else {
            read_bytes(&field, sizeof field);
        }
    }

    template <class T>
    void read(Table<T>& table) {
        const std::string_view bytes = read_table();
        table = {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, owner_};
    }

    template <class T>
    void read(std::optional<T>& field) {
        bool is_present;
        read(is_present);
        if (is_present) {
            read(field.emplace());
        }
    }

    template <class T>
    void read(std::vector<T>& items) {
        Table<T> table;
        read(table);
        items.assign(table.begin(), table.end());
    }

    void read(std::string& text) { text = read_table(); }
    void read_bytes(void* field, size_t size);
    std::string_view read_table();

    std::string_view fields_;
    std::string_view tables_;
    std::shared_ptr<const void> owner_;
};

}  // namespace tokenloom
