#pragma once

#include <array>
#include <atomic>

#include "engine/thread_encoder.h"

namespace tokenloom {

// All that one thread changes while it encodes.
struct Workspace {
    WordCache cache;
    std::optional<ThreadEncoder> encoder;
    Output output;  // For calls that copy their result at once.
};

// The workspaces that are not in use. There is no lock that a fork could leave held.
class Workspaces {
public:
    static constexpr size_t kMostIdle = 256;

    explicit Workspaces(const EngineParts& parts) : parts_(parts) {}
    ~Workspaces();

    // Runs `work` with a workspace. If it throws, the workspace is not kept.
    template <class Work>
    void lend(Work work) const {
        std::unique_ptr<Workspace> workspace = take();
        work(*workspace);
        give_back(std::move(workspace));
    }

private:
    std::unique_ptr<Workspace> take() const;
    void give_back(std::unique_ptr<Workspace> workspace) const;

    const EngineParts& parts_;
    mutable std::array<std::atomic<Workspace*>, kMostIdle> idle_{};
};

}  // namespace tokenloom
