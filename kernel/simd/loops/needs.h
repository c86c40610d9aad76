// Everything that the loops include. A tier includes this before it switches its instruction set
// on, so that shared inline functions are never compiled for a CPU that the user may not have.
#pragma once

#include <algorithm>
#include <bit>

#include "base/interrupt.h"
#include "base/utf8.h"
#include "simd/tier.h"
