#pragma once

#include "python/bindings.h"

namespace tokenloom::python {

// Holds Python's garbage collector off while a result of many lists is built. It would go through
// the growing result again and again, find no garbage, and notice no signal meanwhile.
class CollectorPause {
public:
    CollectorPause() = default;
    CollectorPause(const CollectorPause&) = delete;
    CollectorPause& operator=(const CollectorPause&) = delete;
    ~CollectorPause() {
        if (was_enabled_) {
            PyGC_Enable();
        }
    }

private:
    bool was_enabled_ = PyGC_Disable() != 0;
};

}  // namespace tokenloom::python
