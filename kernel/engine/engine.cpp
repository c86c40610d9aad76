#include "engine/engine.h"

#include "base/parallel.h"
#include "engine/scheduler.h"

namespace tokenloom {
namespace {

// Each thread takes memory, which must stay in proportion to a lone document however many cores
// there are. So it gets this many threads, or one for each `kUnitsForAThread` if that is more.
constexpr size_t kThreadsForOne = 8;
constexpr size_t kUnitsForAThread = 12'500'000;

// How far the cache of each may grow. Together they take less as their other buffers take more.
size_t growth_for(size_t threads, size_t cache_bytes) {
    return cache_bytes / (2 * (std::min(threads, kThreadsForOne) - 1));
}

size_t total_units(std::span<const Document> documents) {
    size_t units = 0;
    for (const Document& document : documents) {
        units += document.size;
    }
    return units;
}

}  // namespace

size_t Engine::useful_threads(std::span<const Document> documents) const {
    const size_t units = total_units(documents);
    const size_t useful =
        std::min(units / (4 * parts_.pipeline->window_size), Workspaces::kMostIdle);
    return documents.size() > 1
               ? useful
               : std::min(useful, std::max(kThreadsForOne, units / kUnitsForAThread));
}

void Engine::encode_on_threads(std::span<const Document> documents, const Request& request,
                               size_t threads, Output& result) const {
    const bool is_lone = documents.size() == 1;
    const size_t most_windows = is_lone && threads > 2 ? 2 : 8;
    const size_t window_size = parts_.pipeline->window_size;
    const size_t task_size =
        std::clamp(total_units(documents) / threads / 8, window_size, most_windows * window_size);
    // Dropout draws by the number of a word, which only the task with its document's start knows.
    const TaskQueue::Cuts cuts = request.dropout > 0            ? TaskQueue::kNone
                                 : is_sequential(*parts_.model) ? TaskQueue::kBetweenWords
                                                                : TaskQueue::kAny;
    TaskQueue tasks(documents, task_size, cuts, request.detail == Detail::kOffsets);
    ResultCollector collector(result);
    run_parallel(threads, [&](size_t) {
        workspaces_.lend([&](Workspace& workspace) {
            if (is_lone) {
                workspace.cache.limit_growth(growth_for(threads, request.cache_bytes));
            }
            ThreadEncoder& encoder = *workspace.encoder;
            while (const std::optional<Task> task = tasks.next(encoder.runner())) {
                if (task->number == 0 && task->to.row == documents.size()) {
                    // Text with no cut is one task, whose ids need not exist twice.
                    encoder.encode(documents, task->from, task->to, request, result);
                    break;
                }
                ResultCollector::TaskResult share{*task, collector.spare_output()};
                share.words =
                    encoder.encode(documents, task->from, task->to, request, share.output);
                collector.add(std::move(share));
                if (is_lone) {
                    collector.wait_for_backlog(threads);
                }
            }
        });
    });
}

Output Engine::encode(std::span<const Document> documents, const Request& request,
                      size_t threads) const {
    const size_t units = total_units(documents);
    // Room that is never touched costs nothing, and growing later could mean copying.
    Output result;
    const size_t expected = request.detail == Detail::kCount ? 0 : units / 2 + documents.size();
    result.ids.room(request.detail == Detail::kNarrowIds ? 0 : expected);
    result.narrow_ids.room(request.detail == Detail::kNarrowIds ? expected : 0);
    if (request.detail == Detail::kOffsets) {
        result.offsets.room(expected);
        result.words.room(expected);
    }
    result.row_ends.room(documents.size() + 1);
    result.row_ends.push_back(0);

    if (threads <= 1) {
        workspaces_.lend([&](Workspace& workspace) {
            workspace.encoder->encode(documents, {}, {documents.size(), {}, 0}, request, result);
        });
    } else {
        encode_on_threads(documents, request, threads, result);
    }
    workspaces_.keep_to_budget(request.cache_bytes);
    result.ids.shrink_to_fit();
    result.narrow_ids.shrink_to_fit();
    result.offsets.shrink_to_fit();
    result.words.shrink_to_fit();
    return result;
}

std::optional<Cut> Engine::last_cut(const Document& document) const {
    std::optional<Cut> cut;
    workspaces_.lend([&](Workspace& workspace) {
        cut = workspace.encoder->runner().last_cut(document, !is_sequential(*parts_.model));
    });
    return cut;
}

}  // namespace tokenloom
