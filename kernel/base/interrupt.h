// How a long call notices that it should stop.
#pragma once

#include <algorithm>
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

// Hides this thread's watches while it lives. It goes around a call into foreign code, which may
// call the kernel again in a state that those watches do not expect.
class Unwatched {
public:
    Unwatched();
    ~Unwatched();
    Unwatched(const Unwatched&) = delete;
    Unwatched& operator=(const Unwatched&) = delete;

private:
    Watch* hidden_;
};

// Long loops call this about once a millisecond.
void checkpoint();

// The same for a loop whose steps take nanoseconds.
TOKENLOOM_INLINE void checkpoint_at(size_t step) {
    if ((step & 0xFFFF) == 0xFFFF) [[unlikely]] {
        checkpoint();
    }
}

// The same for a loop with no counter of its own.
class Pacer {
public:
    TOKENLOOM_INLINE void step() { checkpoint_at(steps_++); }

private:
    size_t steps_ = 0;
};

// Calls `work(begin, end)` for ranges that cover `count` items, with a checkpoint between them.
// That leaves the loop within `work` free to be a copy or a vector loop.
template <class Work>
TOKENLOOM_INLINE void in_steps(size_t count, Work work) {
    constexpr size_t kStep = 1 << 16;
    for (size_t begin = 0; begin < count; begin += kStep) {
        if (begin > 0) [[unlikely]] {
            checkpoint();
        }
        work(begin, std::min(begin + kStep, count));
    }
}

// Calls `visit` for each item of an array, in such steps.
template <class Items, class Visit>
TOKENLOOM_INLINE void each_paced(Items&& items, Visit visit) {
    in_steps(items.size(), [&](size_t begin, size_t end) {
        for (size_t index = begin; index < end; ++index) {
            visit(items[index]);
        }
    });
}

}  // namespace tokenloom
