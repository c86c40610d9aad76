// What an x86-64 CPU, and its operating system, can run.
#pragma once

namespace tokenloom {

// With BMI, BMI2, LZCNT and POPCNT.
bool has_avx2();

// All that, and AVX-512 with the extensions for bytes: BW, VL, VBMI and VBMI2.
bool has_avx512();

}  // namespace tokenloom
