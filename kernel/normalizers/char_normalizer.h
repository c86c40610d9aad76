#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "normalizers/rule.h"
#include "text/stage.h"

namespace tokenloom {

// Applies a series of rules, at most one of them contextual, in a single pass.
//
// ASCII is translated by vector instructions. For every other character the normalizer remembers,
// from the first time that it meets it, what the rules make of it alone. Only segments of several
// characters reach the rules again.
class CharNormalizer final : public Stage {
public:
    explicit CharNormalizer(std::vector<std::shared_ptr<const Rule>> rules);

    void run(const Text& text, StageScratch& scratch, WordSink& next) const override;
    bool independent(char32_t before, char32_t after) const override;

    // Whether this character stays as it is, unless the next one joins it.
    bool leaves_alone(char32_t code) const {
        return !(traits_of(code) & (kChanges | kJoinsPrevious));
    }

private:
    // A character's traits, beside those of `Joining`: the rules change it; its image is stored; it
    // has been met at all.
    static constexpr u8 kChanges = 4, kRemembered = 8, kKnown = 16;

    // What the rules make of a character alone: up to 15 bytes of UTF-8, then their number.
    using Image = std::array<std::atomic<u64>, 2>;

    // Threads that meet a new character at once write the same values, so no lock is needed.
    struct Memory {
        static constexpr char32_t kSize = 0x20000;
        std::array<std::atomic<u8>, kSize> traits;
        std::array<Image, kSize> images;
    };

    TOKENLOOM_INLINE u8 traits_of(char32_t code) const {
        const u8 known =
            code < Memory::kSize ? memory_->traits[code].load(std::memory_order_acquire) : 0;
        return known ? known : learn(code);
    }

    u8 learn(char32_t code) const;
    size_t keep_unsettled(const char* text, std::span<u32> places) const;
    u32 segment_end(const Text& text, u32 at, u8 traits) const;
    void add_image(char32_t code, u32 at, TextBuilder& out) const;
    void add_segment(const Text& text, u32 begin, u32 end, std::array<Segment, 2>& work,
                     TextBuilder& out) const;

    std::vector<std::shared_ptr<const Rule>> rules_;
    std::unique_ptr<Memory, void (*)(void*)> memory_;
    std::array<u8, 128> ascii_;  // 0xFF where one ASCII byte does not simply give another.
    bool moves_start_ = false;
};

}  // namespace tokenloom
