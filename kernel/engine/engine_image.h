// An engine's tables as an image (see base/image.h). The pipeline is not part of it: its stages are
// small, and are quickly made again.
#pragma once

#include "base/image.h"
#include "engine/request.h"

namespace tokenloom {

void write_parts(const EngineParts& parts, ImageWriter& image);
EngineParts read_parts(std::shared_ptr<const Pipeline> pipeline, ImageReader& image);

}  // namespace tokenloom
