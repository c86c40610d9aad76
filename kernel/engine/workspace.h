#pragma once

#include <atomic>

#include "engine/thread_encoder.h"

namespace tokenloom {

// All that one thread changes while it encodes.
struct Workspace {
    explicit Workspace(u64 owned_by) : owner(owned_by) {}

    const u64 owner;
    WordCache cache;
    std::optional<ThreadEncoder> encoder;
    Output output;  // For calls that copy their result at once.
};

// Lends workspaces to the threads of one engine. The idle workspaces of all engines lie in one pool
// for the process, so that they share one budget. There is no lock that a fork could leave held.
class Workspaces {
public:
    static constexpr size_t kMostIdle = 256;

    explicit Workspaces(const EngineParts& parts);
    ~Workspaces();

    // Runs `work` with a workspace. If it throws, the workspace is not kept.
    template <class Work>
    void lend(Work work) const {
        std::unique_ptr<Workspace> workspace = take();
        work(*workspace);
        give_back(std::move(workspace));
    }

    // Frees idle workspaces, those of other engines first, until the pool is within its budget of
    // twice `cache_bytes`. It returns at once if no workspace has grown.
    void keep_to_budget(size_t cache_bytes) const {
        if (has_grown_.load(std::memory_order_relaxed)) [[unlikely]] {
            evict(cache_bytes);
        }
    }

private:
    std::unique_ptr<Workspace> take() const;
    void give_back(std::unique_ptr<Workspace> workspace) const;
    void evict(size_t cache_bytes) const;

    const EngineParts& parts_;
    const u64 owner_;
    mutable std::atomic<size_t> last_slot_ = 0;  // Where to start looking.
    mutable std::atomic<bool> has_grown_ = false;
};

}  // namespace tokenloom
