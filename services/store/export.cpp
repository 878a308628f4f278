#include "services/store/export.hpp"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "io/file_error.hpp"
#include "io/result_writer.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "scheduler/slice.hpp"
#include "services/store/result_file.hpp"
#include "services/transport/signals.hpp"

namespace fles::farm {
namespace {

/// Takes one store's results in order of their numbers. The file has them in the order of their commits, which is
/// nearly the same, so only the places of the few that came early are remembered.
class OrderedResults {
 public:
  explicit OrderedResults(const std::filesystem::path& path) : file_(path) {
    const proto::Record& first = file_.read();
    opening_ = first.opening();
    if (opening_.stores() == 0 || opening_.windows().length_ns() <= 0) fail("the file has no valid opening record");
    unread_ = file_.position();
  }

  [[nodiscard]] const proto::Opening& opening() const { return opening_; }
  /// Known once take() has found nothing.
  [[nodiscard]] const proto::Closing& closing() const { return closing_.value(); }

  /// Fills `output`, unless the file has no such slice.
  std::optional<proto::SliceResult> take(std::uint64_t number, proto::SliceOutput& output) {
    const proto::Record* record = find(number);
    if (record == nullptr) return std::nullopt;
    if (record->result().has_hit_finding() != opening_.has_digi_halo_ns()) {
      fail(fmt::format("slice {} is of another kind of input than its run", number));
    }
    try {
      proto::read_result(record->result(), file_.frames(), opening_.legend(), output);
    } catch (const proto::FormatError& error) {
      fail(fmt::format("in slice {}, {}", number, error.what()));
    }
    return record->result();
  }

  /// Checks that every result has been taken, and that the run had just these.
  void finish(std::uint64_t slices) {
    const bool has_more = find(slices) != nullptr || !early_.empty() || !file_.at_end();
    if (closing().slices() > slices) fail(fmt::format("slice {} of the run is missing", slices));
    if (has_more || closing().slices() < slices) fail("the file holds a slice twice, or one that is not of the run");
  }

  [[noreturn]] void fail(const std::string& cause) const { throw io::FileError(file_.path(), cause); }

 private:
  const proto::Record* find(std::uint64_t number) {
    if (const auto place = early_.extract(number)) {
      file_.seek(place.mapped());
      return &file_.read();
    }
    if (file_.position() != unread_) file_.seek(unread_);
    while (!closing_) {
      if (file_.at_end()) fail("the run was not finished");
      const proto::Record& record = file_.read();
      const std::uint64_t place = std::exchange(unread_, file_.position());
      if (record.has_closing()) closing_ = record.closing();
      if (!record.has_result()) continue;
      if (record.result().slice().number() == number) return &record;
      early_.emplace(record.result().slice().number(), place);
    }
    return nullptr;
  }

  ResultFileReader file_;
  proto::Opening opening_;
  std::optional<proto::Closing> closing_;
  std::uint64_t unread_ = 0;
  std::multimap<std::uint64_t, std::uint64_t> early_;
};

std::deque<OrderedResults> open_stores(const std::filesystem::path& folder) {
  std::deque<OrderedResults> stores;
  do {
    const auto id = static_cast<std::uint32_t>(stores.size());
    const OrderedResults& store = stores.emplace_back(result_file_path(folder, id));
    const proto::Opening& first = stores.front().opening();
    if (store.opening().store() != id || store.opening().run() != first.run() ||
        store.opening().legend().SerializeAsString() != first.legend().SerializeAsString()) {
      store.fail("the file is of another store or another run");
    }
  } while (stores.size() < stores.front().opening().stores());
  return stores;
}

io::Legend decode(const proto::Legend& message) {
  io::Legend legend{message.menu_text(), message.keep_selected() ? Keep::kSelected : Keep::kAll};
  for (const proto::Legend::Line& line : message.lines()) legend.lines.push_back({line.name(), line.prescale()});
  for (const proto::Legend::Channel& channel : message.channels()) {
    legend.channels.push_back({channel.name(), {channel.steps().begin(), channel.steps().end()}});
  }
  return legend;
}

io::RunReport report_of(const proto::Opening& opening, const proto::Closing& closing) {
  std::set<std::string> backends;
  std::set<std::string> descriptions;
  int threads = 0;
  for (const proto::Engine& worker : closing.workers()) {
    backends.insert(worker.backend());
    descriptions.insert(worker.description());
    threads += static_cast<int>(worker.threads());
  }
  const proto::Engine& any = closing.workers().empty() ? proto::Engine::default_instance() : closing.workers(0);
  return {.backend = fmt::to_string(fmt::join(backends, "+")),
          .backend_description = fmt::to_string(fmt::join(descriptions, " + ")),
          .threads = threads,
          .finder = any.finder(),
          .finder_description = any.finder_description(),
          .more = {{"run", fmt::format("{:016x}", opening.run())},
                   {"run_seconds", closing.run_seconds()},
                   {"slices_done", closing.slices()},
                   {"sources", std::uint64_t{closing.sources()}},
                   {"builders", std::uint64_t{closing.builders()}},
                   {"workers", static_cast<std::uint64_t>(closing.workers_size())},
                   {"stores", std::uint64_t{opening.stores()}}},
          .losses = {closing.input().losses().begin(), closing.input().losses().end()},
          .input_fault = closing.input().fault()};
}

void print_summary(const io::Totals& totals, const io::RunReport& report, double run_seconds,
                   const std::filesystem::path& out) {
  const auto rate = [&](std::uint64_t count) { return run_seconds > 0 ? static_cast<double>(count) / run_seconds : 0; };
  const SelectionCounts& found = totals.found;
  fmt::print("Slices:     {}\n", totals.slices);
  if (totals.digis) fmt::print("Digis:      {}\n", totals.digis->digis);
  fmt::print("Hits:       {}\nTracks:     {}\n", totals.hits, found.tracks);
  fmt::print("Events:     {}\nCandidates: {}\nSelected:   {} events\n", found.events, totals.candidates,
             found.events_selected);
  if (totals.windows_flagged > 0 || found.events_flagged > 0) {
    fmt::print("Flagged:    {} windows and {} events, as too crowded\n", totals.windows_flagged, found.events_flagged);
  }
  if (const std::string lost = io::describe_losses(totals, report); !lost.empty()) fmt::print("Losses:     {}\n", lost);
  fmt::print("Rate:       {:.0f} hits/s, {:.0f} events/s over {:.3f} s\nOutput:     {}\n", rate(totals.hits),
             rate(found.events), run_seconds, out.string());
}

}  // namespace

void export_results(const std::filesystem::path& stores_folder, const std::filesystem::path& out) {
  std::deque<OrderedResults> stores = open_stores(stores_folder);
  const proto::Opening& opening = stores.front().opening();
  io::ResultWriter writer(out, proto::decode(opening.windows()), decode(opening.legend()),
                          opening.has_digi_halo_ns() ? std::optional(opening.digi_halo_ns()) : std::nullopt);

  proto::SliceOutput output;
  std::int64_t covered_until_ns = scheduler::kStartOfTime;
  std::uint64_t number = 0;
  const auto store = [&]() -> OrderedResults& { return stores[number % stores.size()]; };
  for (; const auto result = store().take(number, output); ++number) {
    check_stop_signals();
    if (result->slice().since_ns() != covered_until_ns) {
      store().fail(fmt::format("slice {} does not begin where the one before it ends", number));
    }
    covered_until_ns = result->slice().core().end_ns();
    writer.append(output);
  }
  // First the store that lacks the next slice, so that an error names it.
  store().finish(number);
  for (OrderedResults& each : stores) each.finish(number);

  const proto::Closing& closing = stores.front().closing();
  const io::RunReport report = report_of(opening, closing);
  writer.commit(report);
  print_summary(writer.totals(), report, closing.run_seconds(), out);
  io::check_input_was_whole(report.input_fault);
}

}  // namespace fles::farm
