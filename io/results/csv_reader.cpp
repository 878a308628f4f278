#include "io/results/csv_reader.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "io/results/result_rows.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

/// Results of release 0.1.0 may have ids beyond 64 bits. Modulo 2^64 they still differ.
bool parse_id(std::string_view text, std::int64_t& id) {
  if (parse_number(text, id)) return true;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  std::uint64_t bits = 0;
  for (const char digit : text) bits = 10 * bits + static_cast<std::uint64_t>(digit - '0');
  id = static_cast<std::int64_t>(is_negative ? -bits : bits);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// The names that a menu gives keep their case.
std::string spelt_as_written(const std::string& cell) {
  std::string name = lower_case(cell);
  std::ranges::replace(name, ' ', '_');
  for (const std::string prefix : {"user_", "seen_", "accepted_"}) {
    if (name.starts_with(prefix)) return prefix + cell.substr(prefix.size());
  }
  return name;
}

/// Whether someone has added this column to one of the large tables.
bool is_foreign(const std::string& table, const std::string& name) {
  static const std::map<std::string, std::string> kHeaders{{"tracks", track_header({})},
                                                           {"events", event_header({})},
                                                           {"candidates", candidate_header({})},
                                                           {"daughters", daughter_header()}};
  const auto header = kHeaders.find(table);
  return header != kHeaders.end() && (',' + header->second + ',').find(',' + name + ',') == std::string::npos;
}

template <class Value>
std::vector<Value>& values_of(ResultColumn& column) {
  return std::get<std::vector<Value>>(column.values);
}

}  // namespace

CsvResultReader::CsvResultReader(const std::filesystem::path& file, std::string table, const std::string& key)
    : reader_(file, {key}), table_(std::move(table)) {
  for (std::size_t cell = 0; const std::string& given : reader_.take_all_columns()) {
    const std::string name = spelt_as_written(given);
    const Kind kind = kind_of(name);
    if (kind == Kind::kTimeNs) {
      sources_.insert(sources_.end(), {{name + "_ns", cell, kind}, {name + "_fraction", cell, Kind::kTimeFraction}});
    } else {
      sources_.push_back({name, cell, kind});
    }
    ++cell;
  }
}

CsvResultReader::Kind CsvResultReader::kind_of(const std::string& name) const {
  using Names = std::set<std::string_view>;
  static const Names kTexts{"channel", "lines", "original_lines", "species", "outcome", "reason",
                            "detail",  "links", "name",           "unit",    "frame"};
  static const Names kWholes{"pdg",       "daughter",
                             "ndf",       "momentum_measured",
                             "charge",    "pass",
                             "primary",   "tracks",
                             "primaries", "candidates",
                             "selected",  "flagged",
                             "live",      "multiplicity_class",
                             "much_hits", "much_layers",
                             "trd_hits",  "tof_hits",
                             "slice",     "rows",
                             "worker",    "attempts",
                             "events",    "window",
                             "count",     "station",
                             "front",     "back",
                             "sensor",    "origin",
                             "embedded",  "findable",
                             "hits",      "own_hits",
                             "clone",     "generated",
                             "found"};
  if (name.starts_with("user_") || name == "low" || name == "high") return Kind::kDouble;
  if (name.starts_with("seen_") || name.starts_with("accepted_") || name.ends_with("_ns")) return Kind::kWhole;
  if (name == "t" || name == "last_t" || name == "tof_t" || name == "t1") return Kind::kTimeNs;
  if (name.ends_with("_ids") || name == "missing_sources") return Kind::kIds;
  if (name.ends_with("_id")) return Kind::kId;
  if (name.ends_with("triggers") || name == "input_event" || name == "event") return Kind::kBits;
  if (kTexts.contains(name) || is_foreign(table_, name)) return Kind::kText;
  // The variables of daughters may be NaN, and the tracks of a vertex have weights.
  const bool is_real =
      (table_ == "daughters" && name != "pdg" && name != "daughter") || (table_ == "events" && name == "ndf");
  return kWholes.contains(name) && !is_real ? Kind::kWhole : Kind::kReal;
}

std::vector<std::string> CsvResultReader::columns() const {
  std::vector<std::string> names(sources_.size());
  std::ranges::transform(sources_, names.begin(), &Source::name);
  return names;
}

ResultColumn CsvResultReader::empty_column(Kind kind) {
  if (kind == Kind::kReal || kind == Kind::kTimeFraction) return {std::vector<float>()};
  if (kind == Kind::kDouble) return {std::vector<double>()};
  if (kind == Kind::kBits) return {std::vector<std::uint64_t>()};
  if (kind == Kind::kText) return {std::vector<std::string>()};
  return {std::vector<std::int64_t>(), std::vector<std::int64_t>(kind == Kind::kIds ? 1 : 0)};
}

void CsvResultReader::append(const Source& source, ResultColumn& column) const {
  const std::size_t cell = source.cell;
  const auto add_id = [&](std::string_view text) {
    if (!parse_id(text, values_of<std::int64_t>(column).emplace_back())) reader_.reject(cell, "made of whole numbers");
  };
  switch (source.kind) {
    case Kind::kReal:
      return values_of<float>(column).push_back(reader_.get_or(cell, std::numeric_limits<float>::quiet_NaN()));
    case Kind::kDouble:
      return values_of<double>(column).push_back(reader_.get_or(cell, std::numeric_limits<double>::quiet_NaN()));
    case Kind::kWhole:
      return values_of<std::int64_t>(column).push_back(reader_.get<std::int64_t>(cell));
    case Kind::kBits:
      return values_of<std::uint64_t>(column).push_back(reader_.get<std::uint64_t>(cell));
    case Kind::kId:
      return add_id(reader_.text(cell));
    case Kind::kText:
      return values_of<std::string>(column).push_back(std::string(reader_.text(cell)));
    case Kind::kTimeNs:
      return values_of<std::int64_t>(column).push_back(reader_.get<Time>(cell).ns);
    case Kind::kTimeFraction:
      return values_of<float>(column).push_back(reader_.get<Time>(cell).fraction);
    case Kind::kIds:
      for (std::string_view list = reader_.text(cell); !(list = trimmed(list)).empty();) {
        const std::string_view word = list.substr(0, list.find(' '));
        add_id(word);
        list.remove_prefix(word.size());
      }
      column.offsets.push_back(std::ssize(values_of<std::int64_t>(column)));
  }
}

ResultRows CsvResultReader::read(const std::vector<std::string>& columns, std::size_t first, std::size_t rows) {
  ResultRows taken;
  std::vector<std::pair<const Source*, ResultColumn*>> wanted;
  for (const std::string& name : std::set(columns.begin(), columns.end())) {
    const Source& source = *std::ranges::find(sources_, name, &Source::name);
    wanted.emplace_back(&source, &(taken.columns[name] = empty_column(source.kind)));
  }
  while (taken.size < rows && reader_.next_row()) {
    if (position_++ < first) continue;
    for (const auto& [source, column] : wanted) append(*source, *column);
    ++taken.size;
  }
  return taken;
}

}  // namespace fles::io
