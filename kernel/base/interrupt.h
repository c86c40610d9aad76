// How a long call notices that it should stop.
#pragma once

#include <chrono>
#include <functional>

#include "base/basics.h"

namespace tokenloom {

// While a watch lives, this thread's checkpoints call `poll`, at most once in `period`. It stops
// the work by throwing.
class Watch {
public:
    Watch(std::function<void()> poll, std::chrono::milliseconds period);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

private:
    friend void checkpoint();

    std::function<void()> poll_;
    std::chrono::milliseconds period_;
    std::chrono::steady_clock::time_point due_;
    Watch* outer_;
};

// Long loops call this about once a millisecond.
void checkpoint();

// The same for a loop whose steps take nanoseconds.
TOKENLOOM_INLINE void checkpoint_at(size_t step) {
    if ((step & 0xFFFF) == 0xFFFF) [[unlikely]] {
        checkpoint();
    }
}

}  // namespace tokenloom
