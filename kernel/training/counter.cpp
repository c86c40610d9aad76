#include "training/counter.h"

#include <thread>

#include "base/parallel.h"
#include "engine/scheduler.h"
#include "vocabulary/folding.h"

namespace tokenloom::training {
namespace {

constexpr size_t kTaskSize = 64 << 10;
constexpr size_t kOwnWords = 1 << 16;
constexpr size_t kOwnBytes = 4 << 20;
// The most bytes of words that are kept. The printable alphabet can double them, and the trainers
// index characters with 31 bits.
constexpr size_t kMostBytes = size_t(1) << 30;
constexpr char32_t kMark = U'▁';

utf8::Char swapped(utf8::Char next) {
    return {next.code == ' ' ? kMark : next.code == kMark ? U' ' : next.code, next.size};
}

void append_unfolded(std::string_view word, const Folding& folding, std::string& out) {
    out += folding.word_prefix;
    if (!folding.bytewise && !folding.swapped) {
        out += word;
        return;
    }
    char unfolded[1 << 14];
    for (size_t at = 0; at < word.size();) {
        if (at > 0) {
            checkpoint();
        }
        char* end = unfolded;
        while (at < word.size() && end + 4 <= std::end(unfolded)) {
            const utf8::Char next = folding.bytewise ? utf8::Char{printable(u8(word[at])), 1}
                                                     : swapped(utf8::read(&word[at]));
            end += utf8::write(next.code, end);
            at += next.size;
        }
        out.append(unfolded, end);
    }
}

// The thread that holds the lock may take long to grow a large table. A thread that waits for it
// must still notice Ctrl-C.
std::unique_lock<std::mutex> lock_with_checkpoints(std::mutex& mutex) {
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock()) {
        checkpoint();
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return lock;
}

}  // namespace

class WordCounter::Worker final : public WordSink {
public:
    explicit Worker(WordCounter& counter)
        : counter_(counter), runner_(counter.pipeline_, nullptr, *this) {}

    void work(std::span<const Document> documents, TaskQueue& tasks) {
        while (const std::optional<Task> task = tasks.next(runner_)) {
            for (size_t row = task->from.row; row <= task->to.row && row < documents.size();
                 ++row) {
                const size_t begin = row == task->from.row ? task->from.cut.position : 0;
                const size_t end =
                    row == task->to.row ? task->to.cut.position : documents[row].size;
                try {
                    count(documents[row], begin, end);
                } catch (const BadInput& error) {
                    throw BadRow(counter_.documents_ + row, error.what());
                }
            }
            checkpoint();
        }
        table.flush();
    }

    void text(const Text& text) override {
        const u32 cuts[] = {0, text.size};
        spans(text, {cuts, cuts + 1, 1});
    }

    void spans(const Text& text, const Spans& spans) override {
        const std::string_view prefix = counter_.folding_.word_prefix;
        for (size_t index = 0; index < spans.count; ++index) {
            std::string_view word(text.data + spans.starts[index], text.data + spans.ends[index]);
            // With or without the prefix, it is the same word.
            if (!prefix.empty() && word.starts_with(prefix)) {
                word.remove_prefix(prefix.size());
            }
            table.add(word.data(), u32(word.size()));
            checkpoint_at(index);
        }
    }

    void token(u32, bool, const Text&) override {}

    WordTable table;

private:
    void count(const Document& document, size_t begin, size_t end) {
        while (begin < end) {
            const size_t cut =
                runner_.cut_after(document, begin + counter_.pipeline_.window_size, end, false)
                    .position;
            runner_.send(document, begin, cut, begin > 0);
            begin = cut;
            if (table.size() > kOwnWords || table.long_bytes() > kOwnBytes) {
                table.flush();
                const auto lock = lock_with_checkpoints(counter_.mutex_);
                counter_.table_.absorb(table);
            }
        }
    }

    WordCounter& counter_;
    PipelineRunner runner_;
};

WordCounter::WordCounter(Pipeline pipeline, Folding folding, size_t max_words, size_t threads)
    : pipeline_(std::move(pipeline)),
      folding_(std::move(folding)),
      max_words_(max_words),
      threads_(std::max<size_t>(1, threads)) {}

WordCounter::~WordCounter() = default;

void WordCounter::add(std::span<const Document> documents) {
    size_t size = 0;
    for (const Document& document : documents) {
        size += document.size;
    }
    const size_t threads = std::min(threads_, size / kTaskSize + 1);
    while (workers_.size() < threads) {
        workers_.push_back(std::make_unique<Worker>(*this));
    }
    TaskQueue tasks(documents, kTaskSize, TaskQueue::kBetweenWords, false);
    run_parallel(threads, [&](size_t worker) { workers_[worker]->work(documents, tasks); });
    documents_ += documents.size();
    apply_cap();
}

void WordCounter::gather() {
    for (const auto& worker : workers_) {
        table_.absorb(worker->table);
    }
}

void WordCounter::apply_cap() {
    size_t most_words = table_.size();
    size_t most_bytes = table_.long_bytes();
    for (const auto& worker : workers_) {
        most_words += worker->table.size();
        most_bytes += worker->table.long_bytes();
    }
    if (most_words > max_words_ || most_bytes > kMostBytes) {
        gather();
    }
    while (table_.size() > max_words_ || table_.long_bytes() > kMostBytes) {
        table_.keep_most_frequent(std::min(table_.size(), max_words_) / 2);
        was_capped_ = true;
        checkpoint();
    }
}

WordCounts WordCounter::finish() {
    gather();
    workers_.clear();
    const WordTable table = std::exchange(table_, {});
    WordCounts counted;
    counted.counts.reserve(table.size());
    // Growing would copy the text. Memory that is reserved and not used is never touched.
    counted.words.open().reserve(3 * table.long_bytes() + 24 * table.size());
    table.for_each_by_count([&](std::string_view word, u64 count) {
        append_unfolded(word, folding_, counted.words.open());
        counted.words.close();
        counted.counts.push_back(count);
    });
    return counted;
}

}  // namespace tokenloom::training
