#include "engine/workspace.h"

#include <array>

namespace tokenloom {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr size_t kSlots = Workspaces::kMostIdle;

// Whoever takes the pointer out of a slot owns the workspace. The other two fields say what was put
// there last, so that it need not be taken out to be looked at. They may lag behind.
struct alignas(64) Slot {
    std::atomic<Workspace*> workspace = nullptr;
    std::atomic<u64> owner = 0;
    std::atomic<size_t> bytes = 0;

    std::unique_ptr<Workspace> take() {
        return std::unique_ptr<Workspace>(workspace.exchange(nullptr));
    }
    bool is_held_by(u64 wanted) const {
        return workspace.load(kRelaxed) && owner.load(kRelaxed) == wanted;
    }
};

// Never freed: a daemon thread may still be encoding while the process exits.
constinit std::array<Slot, kSlots> pool;
constinit std::atomic<u64> last_owner = 0;
constinit std::atomic<size_t> last_evicted = 0;

// In whole megabytes, so that it seldom changes. The constant stands for the buffers of the stages
// and the model, and for the unused part of a huge page.
size_t bytes_of(const Workspace& workspace) {
    constexpr size_t kBuffers = 4 << 20;
    const size_t output = workspace.output.ids.capacity() * sizeof(u32) +
                          workspace.output.offsets.capacity() * (sizeof(Offset) + sizeof(i32));
    return (kBuffers + workspace.cache.most_held() + output) >> 20 << 20;
}

}  // namespace

Workspaces::Workspaces(const EngineParts& parts) : parts_(parts), owner_(++last_owner) {}

Workspaces::~Workspaces() {
    for (Slot& slot : pool) {
        if (slot.is_held_by(owner_)) {
            slot.take();
        }
    }
}

std::unique_ptr<Workspace> Workspaces::take() const {
    std::unique_ptr<Workspace> workspace;
    const size_t first = last_slot_.load(kRelaxed);
    for (size_t step = 0; step < kSlots && !workspace; ++step) {
        if (Slot& slot = pool[(first + step) % kSlots]; slot.is_held_by(owner_)) {
            workspace = slot.take();
            if (workspace && workspace->owner != owner_) {
                workspace.reset();  // The slot has changed hands meanwhile.
            }
        }
    }
    if (!workspace) {
        workspace = std::make_unique<Workspace>(owner_);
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
    const size_t bytes = bytes_of(*workspace);
    const size_t first = last_slot_.load(kRelaxed);
    for (size_t step = 0; step < kSlots; ++step) {
        Slot& slot = pool[(first + step) % kSlots];
        if (Workspace* vacant = nullptr;
            !slot.workspace.load(kRelaxed) &&
            slot.workspace.compare_exchange_strong(vacant, workspace.get())) {
            workspace.release();
            if (slot.owner.load(kRelaxed) != owner_ || slot.bytes.load(kRelaxed) != bytes) {
                slot.owner.store(owner_, kRelaxed);
                slot.bytes.store(bytes, kRelaxed);
                last_slot_.store((first + step) % kSlots, kRelaxed);
                has_grown_.store(true, kRelaxed);
            }
            return;
        }
    }
    has_grown_.store(true, kRelaxed);
}

void Workspaces::evict(size_t cache_bytes) const {
    constexpr size_t kLeastBudget = 32 << 20;
    const size_t budget = std::max(kLeastBudget, 2 * std::min(cache_bytes, SIZE_MAX / 2));
    has_grown_.store(false, kRelaxed);
    size_t total = 0;
    size_t idle = 0;
    for (const Slot& slot : pool) {
        if (slot.workspace.load(kRelaxed)) {
            total += slot.bytes.load(kRelaxed);
            ++idle;
        }
    }
    const auto is_over = [&] { return total > budget || idle == kSlots; };
    if (!is_over()) {
        return;
    }
    // Slots take turns, so that no engine loses its workspace again and again.
    for (size_t step = 0; step < 2 * kSlots && is_over(); ++step) {
        Slot& slot = pool[++last_evicted % kSlots];
        if ((step >= kSlots || !slot.is_held_by(owner_)) && slot.take()) {
            total -= std::min(total, slot.bytes.load(kRelaxed));
            --idle;
        }
    }
    release_free_memory();
}

}  // namespace tokenloom
