#include "python/call.h"

namespace tokenloom::python {
namespace {

// Handing the GIL over takes longer than encoding a text of fewer units than this.
constexpr size_t kWorthReleasing = 1024;

// Where the text at fault first stands in a document, as the end of a message.
std::string position_of(const BadRow& problem, const Document& document) {
    if (problem.culprit.empty()) {
        return "";
    }
    return computed([&] {
        Buffer<char> bytes;
        document.append_to(bytes, 0, document.size);
        const size_t at = std::string_view(bytes.data(), bytes.size()).find(problem.culprit);
        const Document copy{bytes.data(), bytes.size(), Units::kUtf8};
        return at == std::string_view::npos
                   ? ""
                   : " at position " + std::to_string(copy.count_chars(0, at));
    });
}

}  // namespace

Call::Call(std::shared_ptr<const Engine> engine, bool add_special,
           std::optional<std::vector<u32>> specials, double dropout, u64 seed, bool continued,
           bool unfinished, std::vector<u32> markup)
    : engine_(std::move(engine)),
      specials_(specials.value_or(std::vector<u32>())),
      markup_(std::move(markup)) {
    std::sort(specials_.begin(), specials_.end());
    std::sort(markup_.begin(), markup_.end());
    request_ = {.add_special = add_special,
                .filter = {!specials, specials_, markup_},
                .dropout = dropout,
                .seed = seed,
                .continued = continued,
                .unfinished = unfinished};
}

Request Call::request_for(Detail detail) const {
    Request request = request_;
    request.detail = detail;
    request.cache_bytes = settings.cache_bytes;
    return request;
}

Output Call::run(std::span<const Document> documents, const Request& request,
                 size_t threads) const {
    const size_t useful = engine_->useful_threads(documents);
    if (threads == 0 && useful > 1 && settings.count_threads) {
        threads = nb::cast<size_t>(settings.count_threads());
    }
    return computed([&] { return engine_->encode(documents, request, std::min(threads, useful)); });
}

Output Call::run_rows(const Documents& documents, Detail detail, size_t threads) const {
    try {
        return run(documents.items, request_for(detail), threads);
    } catch (const BadRow& problem) {
        const Document& document = documents.items[problem.row];
        throw BadRow(problem.row, problem.what() + position_of(problem, document));
    }
}

template <class Use>
void Call::run_one(nb::handle text, const Request& request, Use use) const {
    const Document document = document_of(text);
    const auto politely = [&](const auto& work) {
        document.size < kWorthReleasing ? work() : without_gil(work);
    };
    try {
        if (engine_->useful_threads({&document, 1}) > 1) {
            use(run({&document, 1}, request, 0));
        } else {
            engine_->encode_one(document, request, politely, use);
        }
    } catch (const BadRow& problem) {
        throw BadInput(problem.what() + position_of(problem, document));
    }
}

nb::list Call::encode(nb::handle text) const {
    nb::list ids = nb::steal<nb::list>(nb::handle());
    run_one(text, request_for(Detail::kIds),
            [&](const Output& out) { ids = list_of({out.ids.data(), out.ids.size()}); });
    return ids;
}

nb::tuple Call::encode_guarded(nb::handle text, const nb::bytes& trusted) const {
    require(trusted.size() == document_of(text).size, "each character needs its trust");
    Request request = request_for(Detail::kOffsets);
    request.filter.trusted = bytes_of(trusted);
    nb::tuple result;
    run_one(text, request, [&](const Output& out) {
        result = nb::make_tuple(list_of({out.ids.data(), out.ids.size()}),
                                nb::bytes(out.offsets.data(), out.offsets.size() * sizeof(Offset)));
    });
    return result;
}

size_t Call::count(nb::handle text) const {
    size_t count = 0;
    run_one(text, request_for(Detail::kCount), [&](const Output& out) { count = out.count; });
    return count;
}

size_t Call::count_all(const Documents& documents, size_t threads) const {
    return run_rows(documents, Detail::kCount, threads).count;
}

nb::tuple Call::encode_batch(const Documents& documents, Detail detail, size_t threads) const {
    Output out = run_rows(documents, detail, threads);
    const size_t rows = out.row_ends.size();
    const nb::object ids =
        detail == Detail::kNarrowIds
            ? nb::cast(to_numpy<u16>(std::move(out.narrow_ids), {out.count}))
            : nb::cast(
                  to_numpy<u32>(std::move(out.ids), {detail == Detail::kCount ? 0 : out.count}));
    const size_t places = out.offsets.size();
    return nb::make_tuple(ids, to_numpy<i64>(std::move(out.row_ends), {rows}),
                          to_numpy<i32>(std::move(out.offsets), {places, 2}),
                          to_numpy<i32>(std::move(out.words), {places}));
}

}  // namespace tokenloom::python
