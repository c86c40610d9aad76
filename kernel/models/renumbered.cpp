#include "models/renumbered.h"

#include <vector>

namespace tokenloom {
namespace {

class PlainWorker final : public Model::Worker {
public:
    PlainWorker(std::unique_ptr<Worker> segmenter, const Renumbering& renumbering)
        : segmenter_(std::move(segmenter)), renumbering_(renumbering) {}

    void encode(std::span<const Word> words, double dropout, Encoded& out) override {
        segmenter_->encode(words, dropout, out);
        for (size_t index = 0; index < words.size(); ++index) {
            renumbering_.apply(words[index].text, out[index]);
        }
    }

private:
    std::unique_ptr<Worker> segmenter_;
    const Renumbering& renumbering_;
};

// The segmenter must see its own ids again in `accept`. So a fragment whose ids cannot be traced
// back gets no tokens in `encode`, and waits for its turn.
class InTurnWorker final : public SequentialWorker {
public:
    InTurnWorker(std::unique_ptr<Worker> owner, const Renumbering& renumbering)
        : owner_(std::move(owner)),
          segmenter_(static_cast<SequentialWorker&>(*owner_)),
          renumbering_(renumbering) {}

    void encode(std::span<const Word> words, double dropout, Encoded& out) override {
        segmenter_.encode(words, dropout, out);
        for (size_t index = 0; index < words.size(); ++index) {
            if (!renumbering_.apply(words[index].text, out[index])) {
                out.close(index);
            }
        }
    }

    void restart() override { segmenter_.restart(); }

    bool accept(std::span<const u32> lanes) override {
        originals_.clear();
        for (const u32 lane : lanes) {
            originals_.push_back(renumbering_.original(lane & kNoId));
        }
        return segmenter_.accept(originals_);
    }

    void encode_in_turn(std::string_view fragment, Buffer<Token>& tokens) override {
        const size_t first = tokens.size();
        segmenter_.encode_in_turn(fragment, tokens);
        renumbering_.apply(fragment, {tokens.data() + first, tokens.size() - first});
    }

private:
    std::unique_ptr<Worker> owner_;
    SequentialWorker& segmenter_;
    const Renumbering& renumbering_;
    std::vector<u32> originals_;
};

}  // namespace

Renumbering::Renumbering(Pieces vocabulary, std::span<const u32> ids, u32 unknown, u32 foreign)
    : vocabulary_(std::move(vocabulary)), unknown_(unknown), foreign_(foreign) {
    std::vector<u32> kept(ids.size(), kNoId);
    std::vector<u32> originals(vocabulary_.size(), kNoId);
    for (u32 original = 0; original < ids.size(); ++original) {
        if (original != foreign && vocabulary_.has(ids[original])) {
            kept[original] = ids[original];
            originals[ids[original]] = original;
        }
    }
    ids_ = Table<u32>::of(std::move(kept));
    originals_ = Table<u32>::of(std::move(originals));
}

bool Renumbering::apply(std::string_view word, std::span<Token> tokens) const {
    bool is_traceable = true;
    for (Token& token : tokens) {
        u32 id = token.id < ids_.size() ? ids_[token.id] : kNoId;
        is_traceable &= id != kNoId && originals_[id] == token.id;
        if (token.id == foreign_) {
            id = vocabulary_.find(word.substr(token.begin, token.end - token.begin));
        }
        token.id = id == kNoId ? unknown_ : id;
    }
    return is_traceable;
}

std::unique_ptr<Model::Worker> renumbering_worker(std::unique_ptr<Model::Worker> segmenter,
                                                  const Renumbering& renumbering) {
    if (dynamic_cast<SequentialWorker*>(segmenter.get())) {
        return std::make_unique<InTurnWorker>(std::move(segmenter), renumbering);
    }
    return std::make_unique<PlainWorker>(std::move(segmenter), renumbering);
}

}  // namespace tokenloom
