// Included inside a tier's namespace, after it has defined:
//
//   kName            the tier's name
//   Block            64 bytes. Its questions are answered by a mask with a bit for each byte.
//   list_bits        appends a base plus the position of each set bit of a mask, and returns the
//                    new end. It may write 16 numbers past that.
//   transcode_some   writes `kUnitsAtOnce` units as UTF-8, and notes whether any is a surrogate
//   minimum<N>(at)   the least of N unsigned 32-bit numbers, N a multiple of 16

// clang-format off
#include "simd/loops/masks.h"
#include "simd/loops/bytes.h"
#include "simd/loops/transcode.h"
#include "simd/loops/patterns.h"
#include "simd/loops/words.h"
#include "simd/loops/merge_lockstep.h"
#include "simd/loops/merge_long.h"
// clang-format on

constexpr Tier kTier = {
    .name = kName,
    .scans = true,
    .from_latin1 = transcode<u8>,
    .from_ucs2 = transcode<u16>,
    .from_ucs4 = transcode<u32>,
    .is_utf8 = is_utf8,
    .find = find,
    .translate = translate,
    .classify = classify,
    .scan_pattern = scan_pattern,
    .scan_words = scan_words,
    .scan_fragments = scan_fragments,
    .merge_narrow = merge_in_lockstep<NarrowWord>,
    .merge_wide = merge_in_lockstep<WideWord>,
    .merge_long = merge_long,
};
