#include "io/results/originals.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "io/results/result_folder.hpp"
#include "io/results/result_rows.hpp"

namespace fles::io {
namespace {

constexpr std::string_view kSelectedEventColumns = "event_id,t,tracks,selected,triggers,lines";
/// Other constants may move an event by so much.
constexpr std::int64_t kMostShiftNs = 10;

enum OriginalColumn : std::size_t {
  kOriginalId,
  kOriginalTime,
  kOriginalTracks,
  kOriginalSelected,
  kOriginalTriggers,
  kOriginalLines,
  kOriginalInputEvent
};

}  // namespace

std::optional<std::filesystem::path> original_events_of(const std::filesystem::path& input) {
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::weakly_canonical(input, ignored);
  const bool is_selected =
      file.filename() == result_file::kSelectedHits || file.filename() == result_file::kSelectedDigis;
  if (!is_selected || !holds_result(file.parent_path())) return std::nullopt;
  for (const char* const name : {result_file::kOriginalEvents, result_file::kSelectedEvents, result_file::kEvents}) {
    if (is_taken(file.parent_path() / name)) return file.parent_path() / name;
  }
  return std::nullopt;
}

SelectedEventTable::SelectedEventTable(const std::filesystem::path& path) : TableWriter(path, kSelectedEventColumns) {}

void SelectedEventTable::append(SelectedEvent& event) {
  if (rows_ == 0 && event.input_event) set_header(std::string(kSelectedEventColumns).append(kInputEventColumn));
  event.row = rows_++;
  add_text(event.id);
  add(event.time, event.tracks, 1, event.triggers);
  add_text(harmless(event.lines));
  if (event.input_event) add(*event.input_event);
  end_row();
}

void SelectedEventTable::append(const SliceOutput& slice, const WindowGrid& windows, const Legend& legend) {
  for (const Event& event : slice.events.events) {
    if (!event.selected()) continue;
    SelectedEvent row{std::to_string(id_of(windows, event.window, event.index)), event.time(), event.tracks,
                      event.triggers, names_of_lines(event.triggers, legend)};
    if (slice.input_events.in_use()) row.input_event = slice.input_events.number_at(event.time_ns);
    append(row);
  }
}

Originals::Originals(const std::filesystem::path& from, const std::filesystem::path& copy)
    : table_(from, {"event_id", "t", "tracks", "selected", "triggers", "lines"}, {"input_event"}), copy_(copy) {
  read_next();
}

void Originals::read_next() {
  next_.reset();
  while (!next_ && table_.next_row()) {
    if (table_.get<std::int64_t>(kOriginalSelected) == 0) continue;
    static_cast<void>(table_.get<double>(kOriginalId));  // It fails unless that is a number.
    SelectedEvent event{std::string(table_.text(kOriginalId)), table_.get<Time>(kOriginalTime),
                        table_.get<std::uint64_t>(kOriginalTracks), table_.get<std::uint64_t>(kOriginalTriggers),
                        std::string(table_.text(kOriginalLines))};
    if (table_.has(kOriginalInputEvent)) event.input_event = table_.get<std::uint64_t>(kOriginalInputEvent);
    copy_.append(event);
    next_ = std::move(event);
  }
}

std::vector<SelectedEvent> Originals::match(const SliceOutput& slice) {
  const Column<Event>& events = slice.events.events;
  // Events without times are known by their numbers.
  const bool by_number = slice.input_events.in_use();
  const Int128 reach = by_number ? 0 : kMostShiftNs;
  std::multimap<Int128, std::size_t> rows;
  for (std::size_t row = 0; row < events.size(); ++row)
    rows.emplace(by_number ? Int128{slice.input_events.number_at(events[row].time_ns)} : events[row].time_ns, row);

  std::vector<SelectedEvent> originals(events.size());
  const auto distance = [&](const SelectedEvent& original, std::size_t row) {
    if (by_number) return std::abs(static_cast<double>(original.tracks) - events[row].tracks);
    return std::abs(static_cast<double>(original.time.ns - events[row].time_ns) + original.time.fraction -
                    events[row].time_fraction);
  };
  for (; next_ && !rows.empty(); read_next()) {
    const SelectedEvent& original = *next_;
    const Int128 key = by_number ? Int128{original.input_event.value_or(0)} : original.time.ns;
    if (key - reach > rows.rbegin()->first) break;
    std::optional<std::size_t> best;
    for (auto each = rows.lower_bound(key - reach); each != rows.end() && each->first <= key + reach; ++each) {
      if (!best || distance(original, each->second) < distance(original, *best)) best = each->second;
    }
    if (best && (originals[*best].row < 0 || distance(original, *best) < distance(originals[*best], *best)))
      originals[*best] = original;
  }
  return originals;
}

void Originals::sync() {
  while (next_) read_next();
  copy_.sync();
}

}  // namespace fles::io
