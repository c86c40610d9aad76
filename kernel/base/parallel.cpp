#include "base/parallel.h"

#include <atomic>
#include <future>
#include <system_error>
#include <vector>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

using namespace std::chrono_literals;

struct Stopped : std::exception {};

class Team {
public:
    // Runs `action` until it ends or a teammate fails.
    void run(const std::function<void()>& action) {
        try {
            const Watch watch([this] { stop_if_failed(); }, 0ms);
            action();
        } catch (const std::exception&) {
            if (!failed_.exchange(true)) {
                failure_ = std::current_exception();
            }
        }
    }

    void throw_failure() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    void stop_if_failed() const {
        if (failed_) {
            throw Stopped();
        }
    }

    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

}  // namespace

void run_parallel(size_t threads, const std::function<void(size_t)>& work) {
    if (threads <= 1) {
        return work(0);
    }
    Team team;
    std::vector<std::future<void>> others;  // Destroying one waits for its thread.
    others.reserve(threads);
    try {
        for (size_t share = 1; share < threads; ++share) {
            others.push_back(
                std::async(std::launch::async, [&, share] { team.run([&] { work(share); }); }));
        }
    } catch (const std::system_error&) {
        // No more threads are to be had.
    }
    team.run([&] {
        work(0);
        for (size_t share = others.size() + 1; share < threads; ++share) {
            work(share);
        }
        for (const std::future<void>& other : others) {
            while (other.wait_for(10ms) != std::future_status::ready) {
                checkpoint();
            }
        }
    });
    others.clear();
    team.throw_failure();
}

}  // namespace tokenloom
