#include "models/suppressing_model.h"

#include "models/sequential.h"

namespace tokenloom {

class SuppressingModel::Chooser final : public Worker {
public:
    Chooser(const SuppressingModel& model, const Tier& tier)
        : model_(model), usual_(model.usual_->worker(tier)), spare_(model.spare_->worker(tier)) {}

    void encode(std::span<const Word> words, double dropout, Encoded& out) override {
        const auto is_suppressed = [&](const Token& token) { return model_.suppresses(token.id); };
        all_.reset(words.size());
        usual_->encode(words, dropout, all_);
        for (size_t index = 0; index < words.size(); ++index) {
            std::span<const Token> tokens = all_[index];
            if (std::any_of(tokens.begin(), tokens.end(), is_suppressed)) {
                one_.reset(1);
                spare_->encode(words.subspan(index, 1), dropout, one_);
                tokens = one_[0];
            }
            out.tokens.append(tokens.data(), tokens.size());
            out.close(index);
        }
    }

private:
    const SuppressingModel& model_;
    std::unique_ptr<Worker> usual_;
    std::unique_ptr<Worker> spare_;
    Encoded all_;
    Encoded one_;
};

SuppressingModel::SuppressingModel(std::shared_ptr<const Model> usual,
                                   std::shared_ptr<const Model> spare, std::vector<u32> suppressed)
    : usual_(std::move(usual)), spare_(std::move(spare)), suppressed_(std::move(suppressed)) {
    require(!is_sequential(*usual_) && !is_sequential(*spare_),
            "a sequential model cannot hand words to another");
    std::sort(suppressed_.begin(), suppressed_.end());
}

std::unique_ptr<Model::Worker> SuppressingModel::worker(const Tier& tier) const {
    return std::make_unique<Chooser>(*this, tier);
}

}  // namespace tokenloom
