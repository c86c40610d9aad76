#include "models/model.h"

#include <cstdio>

namespace tokenloom {

FallbackBytes::FallbackBytes(const Pieces& pieces, bool enabled) {
    for (unsigned byte = 0; byte < ids_.size(); ++byte) {
        char name[8];
        std::snprintf(name, sizeof name, "<0x%02X>", byte);
        ids_[byte] = enabled ? pieces.find(name) : kNoId;
    }
}

}  // namespace tokenloom
