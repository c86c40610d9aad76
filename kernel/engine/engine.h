#pragma once

#include "engine/workspace.h"

namespace tokenloom {

// A tokenizer, ready to run on any number of threads at once.
class Engine {
public:
    explicit Engine(EngineParts parts) : parts_(std::move(parts)), workspaces_(parts_) {}

    const EngineParts& parts() const { return parts_; }

    // A thread is worth its start, and its cold cache, only for a few windows or more.
    size_t useful_threads(std::span<const Document> documents) const;

    // `row_ends` of the result starts with a 0.
    Output encode(std::span<const Document> documents, const Request& request,
                  size_t threads) const;

    // Encodes one document on this thread, without allocating. `run` gets the work to call, and
    // `use` then gets the result.
    template <class Run, class Use>
    void encode_one(const Document& document, const Request& request, Run run, Use use) const {
        workspaces_.lend([&](Workspace& workspace) {
            run([&] {
                workspace.encoder->encode({&document, 1}, {}, {1, {}, 0}, request,
                                          workspace.output);
            });
            use(workspace.output);
        });
        workspaces_.keep_to_budget(request.cache_bytes);
    }

    // A cut near the end of the start of a document.
    std::optional<Cut> last_cut(const Document& document) const;

private:
    void encode_on_threads(std::span<const Document> documents, const Request& request,
                           size_t threads, Output& result) const;

    EngineParts parts_;
    Workspaces workspaces_;
};

}  // namespace tokenloom
