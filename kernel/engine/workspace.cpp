#include "engine/workspace.h"

namespace tokenloom {

Workspaces::~Workspaces() {
    for (const std::atomic<Workspace*>& slot : idle_) {
        delete slot.load();
    }
}

std::unique_ptr<Workspace> Workspaces::take() const {
    std::unique_ptr<Workspace> workspace;
    for (size_t at = 0; at < idle_.size() && !workspace; ++at) {
        if (idle_[at].load(std::memory_order_relaxed)) {
            workspace.reset(idle_[at].exchange(nullptr));
        }
    }
    if (!workspace) {
        workspace = std::make_unique<Workspace>();
    }
    if (!workspace->encoder) {
        workspace->encoder.emplace(parts_, workspace->cache);
    }
    workspace->cache.free_growth();
    workspace->output.clear();
    return workspace;
}

void Workspaces::give_back(std::unique_ptr<Workspace> workspace) const {
    // One huge text must not leave huge buffers behind.
    constexpr size_t kLargestKept = 1 << 20;
    if (workspace->encoder->runner().largest_window() > kLargestKept) {
        workspace->encoder.reset();
    }
    if (workspace->output.ids.capacity() > kLargestKept) {
        workspace->output = {};
    }
    for (std::atomic<Workspace*>& slot : idle_) {
        Workspace* vacant = nullptr;
        if (slot.compare_exchange_strong(vacant, workspace.get())) {
            workspace.release();
            return;
        }
    }
}

}  // namespace tokenloom
