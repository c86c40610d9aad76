// Running an engine for Python: when the GIL is released, and how many threads work.
#pragma once

#include <atomic>

#include "engine/engine.h"
#include "python/documents.h"

namespace tokenloom::python {

// What `tokenloom.config` has chosen for the process.
struct Settings {
    std::atomic<size_t> cache_bytes = 0;
    // Returns the number of threads for a call that names none. Asked anew for each long call,
    // since a process can be moved to other CPUs.
    nb::handle count_threads;
};

inline Settings settings;

// An engine, with the options of a call. Python keeps the common ones, to parse no options.
class Call {
public:
    // Without `specials`, all control tokens are recognised. See TokenFilter and Request.
    Call(std::shared_ptr<const Engine> engine, bool add_special,
         std::optional<std::vector<u32>> specials, double dropout, u64 seed, bool continued,
         bool unfinished, std::vector<u32> markup);
    Call(const Call&) = delete;

    nb::list encode(nb::handle text) const;

    // The ids, and the bytes of their offsets. TokenFilter explains `trusted`.
    nb::tuple encode_guarded(nb::handle text, const nb::bytes& trusted) const;

    size_t count(nb::handle text) const;
    size_t count_all(const Documents& documents, size_t threads) const;

    // Ids, row starts, offsets and word numbers. With `threads` 0, as many as the default.
    nb::tuple encode_batch(const Documents& documents, Detail detail, size_t threads) const;

private:
    Request request_for(Detail detail) const;

    template <class Use>
    void run_one(nb::handle text, const Request& request, Use use) const;
    Output run(std::span<const Document> documents, const Request& request, size_t threads) const;
    Output run_rows(const Documents& documents, Detail detail, size_t threads) const;

    std::shared_ptr<const Engine> engine_;
    std::vector<u32> specials_;
    std::vector<u32> markup_;
    Request request_;
};

}  // namespace tokenloom::python
