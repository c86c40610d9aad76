#include "base/interrupt.h"

#include <utility>

namespace tokenloom {
namespace {

using Clock = std::chrono::steady_clock;

thread_local Watch* current = nullptr;

}  // namespace

Watch::Watch(std::function<void()> poll, std::chrono::milliseconds period)
    : poll_(std::move(poll)),
      period_(period),
      due_(Clock::now() + period),
      outer_(std::exchange(current, this)) {}

Watch::~Watch() {
    current = outer_;
}

Unwatched::Unwatched() : hidden_(std::exchange(current, nullptr)) {}

Unwatched::~Unwatched() {
    current = hidden_;
}

void checkpoint() {
    for (Watch* watch = current; watch; watch = watch->outer_) {
        if (Clock::now() >= watch->due_) {
            const Unwatched unwatched;
            watch->poll_();
            watch->due_ = Clock::now() + watch->period_;
        }
    }
}

}  // namespace tokenloom
