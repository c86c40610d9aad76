#pragma once

#include <functional>

#include "base/basics.h"

namespace tokenloom {

// Runs `work(0)` here and `work(1)` to `work(threads - 1)` on new threads. No thread outlives the
// call, so a forked child has none to miss. The first exception stops the others at their next
// checkpoint, and is thrown on. A share for which the system refuses a thread runs here, last.
void run_parallel(size_t threads, const std::function<void(size_t)>& work);

}  // namespace tokenloom
