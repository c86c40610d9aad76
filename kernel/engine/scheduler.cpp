#include "engine/scheduler.h"

#include <thread>

namespace tokenloom {

std::optional<Task> TaskQueue::next(PipelineRunner& runner) {
    const std::lock_guard lock(mutex_);
    if (cursor_.row == documents_.size()) {
        return std::nullopt;
    }
    const Cursor from = cursor_;
    for (size_t taken = 0; cursor_.row < documents_.size() && taken < task_size_;) {
        const Document& document = documents_[cursor_.row];
        const size_t begin = cursor_.cut.position;
        if (document.size - begin > 2 * task_size_ && cuts_ != kNone) {
            const Cut cut = runner.cut_after(document, begin + task_size_ - taken, document.size,
                                             cuts_ == kAny);
            if (cut.position < document.size) {
                cursor_.cut = cut;
                if (counts_chars_) {
                    cursor_.chars += document.count_chars(begin, cut.position);
                }
                break;
            }
        }
        taken += document.size - begin + 1;
        cursor_ = {cursor_.row + 1, {}, 0};
    }
    return Task{taken_++, from, cursor_};
}

Output ResultCollector::spare_output() {
    const std::lock_guard lock(mutex_);
    Output output;
    if (!spares_.empty()) {
        output = std::move(spares_.back());
        spares_.pop_back();
    }
    output.clear();
    return output;
}

void ResultCollector::wait_for_backlog(size_t most) {
    const auto backlog = [&] {
        const std::lock_guard lock(mutex_);
        return early_.size();
    };
    while (backlog() > most) {
        checkpoint();
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
}

void ResultCollector::make_room(const Output& part) {
    const auto extend = [&](auto& whole, const auto& items) {
        std::unique_lock lock(moving_, std::defer_lock);
        if (!items.empty() && whole.size() + items.size() > whole.capacity()) {
            lock.lock();
        }
        if (!items.empty()) {
            whole.extend(items.size());
        }
    };
    extend(result_.ids, part.ids);
    extend(result_.narrow_ids, part.narrow_ids);
    extend(result_.offsets, part.offsets);
    extend(result_.words, part.words);
    extend(result_.row_ends, part.row_ends);
    result_.count += part.count;
}

void ResultCollector::copy(TaskResult& share, Totals before) {
    Output& part = share.output;
    if (!part.words.empty()) {
        const size_t in_first_row = part.row_ends.empty() ? part.count : size_t(part.row_ends[0]);
        for (size_t index = 0; index < in_first_row; ++index) {
            part.words[index] += part.words[index] == kNoWord ? 0 : before.words;
        }
    }
    const std::shared_lock lock(moving_);
    const auto copy_to = [&](const auto& items, const auto& whole) {
        in_steps(items.size(), [&](size_t begin, size_t end) {
            std::copy(&items[begin], items.data() + end, &whole[before.tokens + begin]);
        });
    };
    copy_to(part.ids, result_.ids);
    copy_to(part.narrow_ids, result_.narrow_ids);
    copy_to(part.offsets, result_.offsets);
    copy_to(part.words, result_.words);
    std::transform(part.row_ends.begin(), part.row_ends.end(),
                   &result_.row_ends[share.task.from.row + 1],
                   [&](i64 end) { return end + i64(before.tokens); });
}

void ResultCollector::add(TaskResult share) {
    std::unique_lock lock(mutex_);
    early_.emplace(share.task.number, std::move(share));
    while (auto ready = early_.extract(placed_)) {
        TaskResult& next = ready.mapped();
        const Totals before = {totals_.tokens, totals_.words - next.task.from.cut.within_word};
        const bool same_row = next.task.to.row == next.task.from.row;
        totals_ = {before.tokens + next.output.count,
                   i32(u32(same_row ? before.words : 0) + u32(next.words))};
        make_room(next.output);
        ++placed_;
        lock.unlock();
        copy(next, before);
        lock.lock();
        spares_.push_back(std::move(next.output));
    }
}

}  // namespace tokenloom
