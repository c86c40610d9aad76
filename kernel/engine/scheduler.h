// How threads share a batch: tasks are dealt in order, and their results put back in order.
#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>

#include "engine/request.h"

namespace tokenloom {

struct Task {
    size_t number;
    Cursor from;
    Cursor to;
};

// Deals out runs of small documents, and parts of large ones.
class TaskQueue {
public:
    enum Cuts { kNone, kBetweenWords, kAny };

    TaskQueue(std::span<const Document> documents, size_t task_size, Cuts cuts, bool counts_chars)
        : documents_(documents), task_size_(task_size), cuts_(cuts), counts_chars_(counts_chars) {}

    std::optional<Task> next(PipelineRunner& runner);

private:
    std::span<const Document> documents_;
    size_t task_size_;
    Cuts cuts_;
    bool counts_chars_;
    std::mutex mutex_;
    size_t taken_ = 0;
    Cursor cursor_;
};

// Joins the results of tasks. One that is early waits here, while its thread goes on.
// Only finding a result's place is serial; the copying is not.
class ResultCollector {
public:
    struct TaskResult {
        Task task;
        Output output;
        i32 words = 0;  // Begun in the document where the task ends.
    };

    explicit ResultCollector(Output& result) : result_(result) {}

    Output spare_output();

    // Waits while more than `most` shares lie ready behind one that is late.
    void wait_for_backlog(size_t most);
    void add(TaskResult share);

private:
    // What comes before a share.
    struct Totals {
        size_t tokens = 0;
        i32 words = 0;  // In the document where it starts.
    };

    void make_room(const Output& part);
    void copy(TaskResult& share, Totals before);

    Output& result_;
    std::mutex mutex_;
    std::shared_mutex moving_;  // Held alone to move the result, and shared to write into it.
    std::map<size_t, TaskResult> early_;
    std::vector<Output> spares_;
    size_t placed_ = 0;
    Totals totals_;
};

}  // namespace tokenloom
