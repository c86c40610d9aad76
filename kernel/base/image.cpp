#include "base/image.h"

namespace tokenloom {
namespace {

constexpr const char* kCutOff = "the image of a compiled tokenizer is cut off";

}  // namespace

// A table that several objects share is stored once.
void ImageWriter::add_table(std::string_view bytes) {
    size_t offset = 0;
    auto known = tables_.begin();
    for (; known != tables_.end(); offset += aligned_in_image(known++->size())) {
        if (known->data() == bytes.data() && known->size() == bytes.size()) {
            break;
        }
    }
    if (known == tables_.end()) {
        tables_.push_back(bytes);
    }
    (*this)(offset, bytes.size());
}

void ImageWriter::finish(const std::function<void(std::string_view)>& write) const {
    const auto write_padded = [&](std::string_view bytes) {
        static constexpr char kZeros[kImageAlignment] = {};
        write(bytes);
        write({kZeros, aligned_in_image(bytes.size()) - bytes.size()});
    };
    const size_t size = fields_.size();
    write_padded(std::string(reinterpret_cast<const char*>(&size), sizeof size) + fields_);
    for (const std::string_view table : tables_) {
        write_padded(table);
    }
}

ImageReader::ImageReader(std::string_view bytes, std::shared_ptr<const void> owner)
    : fields_(bytes), owner_(std::move(owner)) {
    require(reinterpret_cast<uintptr_t>(bytes.data()) % kImageAlignment == 0,
            "an image must start on a cache line");
    size_t size;
    read(size);
    require(size <= fields_.size() && aligned_in_image(sizeof size + size) <= bytes.size(),
            kCutOff);
    fields_ = fields_.substr(0, size);
    tables_ = bytes.substr(aligned_in_image(sizeof size + size));
}

void ImageReader::read_bytes(void* field, size_t size) {
    require(size <= fields_.size(), kCutOff);
    std::memcpy(field, fields_.data(), size);
    fields_.remove_prefix(size);
}

std::string_view ImageReader::read_table() {
    size_t offset, size;
    (*this)(offset, size);
    require(offset <= tables_.size() && size <= tables_.size() - offset, kCutOff);
    return tables_.substr(offset, size);
}

}  // namespace tokenloom
