#pragma once

#include <vector>

#include "models/model.h"

namespace tokenloom {

// Gives what `usual` gives, except for a word in which that is one of the `suppressed` ids. Such a
// word goes to `spare`, which lacks them. So an suppressed token may still be a step on the way to
// a longer one. Words are never cut, since a cut would decide how much goes to `spare`.
class SuppressingModel final : public Model {
public:
    SuppressingModel(std::shared_ptr<const Model> usual, std::shared_ptr<const Model> spare,
                     std::vector<u32> suppressed);

    std::unique_ptr<Worker> worker(const Tier& tier) const override;
    bool can_produce(u32 id) const override { return !suppresses(id) && usual_->can_produce(id); }

private:
    class Chooser;

    bool suppresses(u32 id) const {
        return std::binary_search(suppressed_.begin(), suppressed_.end(), id);
    }

    std::shared_ptr<const Model> usual_;
    std::shared_ptr<const Model> spare_;
    std::vector<u32> suppressed_;
};

}  // namespace tokenloom
