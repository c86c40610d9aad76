#include "simd/tier.h"

namespace tokenloom {
namespace {

std::vector<Tier> find_tiers() {
    std::vector<Tier> tiers;
    for (const Tier* candidate : {avx512_tier(), avx2_tier(), neon_tier(), portable_tier()}) {
        if (candidate) {
            tiers.push_back(*candidate);
        }
    }
    Tier plain = *portable_tier();
    plain.name = "dfa";
    plain.scans = false;
    tiers.push_back(plain);
    return tiers;
}

// Never destroyed: a daemon thread may still be encoding while the process exits.
const std::vector<Tier>& all = *new std::vector<Tier>(find_tiers());

}  // namespace

const std::vector<Tier>& available_tiers() {
    return all;
}

const Tier& best_tier() {
    return all.front();
}

const Tier& tier_named(std::string_view name) {
    for (const Tier& candidate : all) {
        if (candidate.name == name) {
            return candidate;
        }
    }
    throw BadInput("this machine has no SIMD tier named '" + std::string(name) + "'");
}

}  // namespace tokenloom
