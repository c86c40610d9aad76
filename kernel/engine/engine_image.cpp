#include "engine/engine_image.h"

#include <typeinfo>

#include "models/bpe/bpe.h"
#include "models/renumbered.h"
#include "models/unigram/sentencepiece_unigram.h"
#include "models/word_level.h"
#include "models/wordpiece/wordpiece.h"

namespace tokenloom {
namespace {

// An image names its model's class by its place in this list.
template <class... Kinds>
struct ModelClasses {
    static void write(const Model& model, ImageWriter& image) {
        u32 number = 0;
        const auto write_as = [&]<class Kind>(const Kind*) {
            if (typeid(model) == typeid(Kind)) {
                image(number, static_cast<const Kind&>(model));
                return true;
            }
            ++number;
            return false;
        };
        require((write_as(static_cast<const Kinds*>(nullptr)) || ...), "this model has no image");
    }

    template <class Kind>
    static std::shared_ptr<const Model> read_as(ImageReader& image) {
        const auto model = std::make_shared<Kind>();
        image(*model);
        return model;
    }

    static std::shared_ptr<const Model> read(ImageReader& image) {
        constexpr std::array readers = {read_as<Kinds>...};
        u32 number;
        image(number);
        require(number < readers.size(), "an image holds a model of an unknown class");
        return readers[number](image);
    }
};

using Models = ModelClasses<Bpe, WordPiece, Unigram, SentencePieceUnigram, WordLevel,
                            Renumbered<Bpe>, Renumbered<SentencePieceUnigram>>;

}  // namespace

void write_parts(const EngineParts& parts, ImageWriter& image) {
    Models::write(*parts.model, image);
    image(parts);
}

EngineParts read_parts(std::shared_ptr<const Pipeline> pipeline, ImageReader& image) {
    EngineParts parts;
    parts.pipeline = std::move(pipeline);
    parts.model = Models::read(image);
    image(parts);
    return parts;
}

}  // namespace tokenloom
