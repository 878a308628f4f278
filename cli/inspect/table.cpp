#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "cli/inspect/formats.hpp"
#include "io/setup/field_file.hpp"
#include "io/text/table_reader.hpp"

namespace fles::inspect {
namespace {

using Names = std::vector<std::string>;

struct TableKind {
  std::string name;
  Names required;  ///< The columns that tell it from the later kinds.
  Names shown{};   ///< Those whose range is given, if they are there.
};

const TableKind kField{"field map", {"x", "y", "z", "bx", "by", "bz"}};

const std::vector<TableKind> kKinds{
    kField,
    {"table of tracks", {"track_id", "hit_ids"}, {"t", "qp", "chi2", "ndf"}},
    {"table of decay candidates", {"event_id", "channel", "mass", "track_ids"}, {"pdg", "mass"}},
    {"table of events", {"event_id", "tracks", "selected"}, {"t", "x", "y", "z", "tracks", "candidates"}},
    {"ledger of slices", {"slice", "outcome", "attempts"}, {"begin_ns", "end_ns", "attempts"}},
    {"table of flagged windows", {"window", "begin_ns", "end_ns"}, {"begin_ns", "end_ns"}},
    {"table of digis", {"address", "channel", "time_ns", "charge"}, {"timeslice", "time_ns", "channel", "charge"}},
    {"table of hits", {"station", "x", "y"}, {"t", "event", "station", "x", "y", "z", "hit_id"}},
    {"truth of particles", {"particle_id", "event_id", "pdg"}, {"event_id", "pz"}},
    {"truth of hits", {"hit_id", "particle_id"}, {"hit_id", "particle_id"}},
    {"truth of events", {"event_id", "t", "x", "y", "z"}, {"t", "x", "y", "z"}}};

std::set<std::string> words_of(const std::string& line) {
  std::set<std::string> words;
  std::string word;
  for (const unsigned char letter : line + " ") {
    if (std::isalnum(letter) != 0 || letter == '_') {
      word += static_cast<char>(std::tolower(letter));
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  return words;
}

/// A column's range, in the type that keeps all its digits.
class ColumnExtent {
 public:
  ColumnExtent(std::string name, std::size_t column)
      : name_(std::move(name)),
        column_(column),
        is_time_(name_ == "t"),
        is_whole_(name_.ends_with("_ns") || name_.ends_with("_id") || name_ == "pdg"),
        is_index_(name_ == "timeslice" || name_ == "hit_id" || name_ == "event") {}

  void take(const io::TableReader& table) {
    if (is_time_) {
      times_.take(table.get<Time>(column_));
    } else if (is_index_) {
      indices_.take(table.get<std::uint64_t>(column_));
    } else if (is_whole_) {
      wholes_.take(table.get<std::int64_t>(column_));
    } else if (const auto value = table.get<double>(column_); std::isfinite(value)) {
      reals_.take(value);
    } else {
      table.reject(column_, "a finite number");
    }
  }

  void add_to(Description& description) const {
    times_.add_to(description, name_);
    wholes_.add_to(description, name_);
    indices_.add_to(description, name_);
    reals_.add_to(description, name_);
  }

 private:
  std::string name_;
  std::size_t column_;
  bool is_time_, is_whole_, is_index_;
  Extent<Time> times_;
  Extent<std::int64_t> wholes_;
  Extent<std::uint64_t> indices_;
  Extent<double> reals_;
};

void describe_table_rows(const File& file, const TableKind& kind, Description& description) {
  Names optional = kind.shown;
  std::erase_if(optional, [&](const std::string& name) { return std::ranges::count(kind.required, name) > 0; });
  io::TableReader table(file.path, kind.required, optional);
  Names names = kind.required;
  names.insert(names.end(), optional.begin(), optional.end());
  const auto column_of = [&](const std::string& name) { return std::ranges::find(names, name) - names.begin(); };
  std::vector<ColumnExtent> extents;
  for (const std::string& name : kind.shown) {
    // Hits with times may have anything as their event, as a run ignores it.
    if (name == "event" && table.has(column_of("t"))) continue;
    if (table.has(column_of(name))) extents.emplace_back(name, column_of(name));
  }
  // These are not shown, but a label in one of them marks a row that is no data.
  std::vector<std::size_t> keys;
  for (const std::string& name : kind.required) {
    if (name.ends_with("_id") || name == "slice" || name == "window") keys.push_back(column_of(name));
  }
  std::uint64_t rows = 0;
  read_whole_part(description, [&] {
    if (!table.next_row()) return false;
    for (const std::size_t key : keys) static_cast<void>(table.get<double>(key));
    for (ColumnExtent& extent : extents) extent.take(table);
    ++rows;
    return true;
  });
  description.add("rows", rows);
  for (const ColumnExtent& extent : extents) extent.add_to(description);
}

void describe_field(const File& file, Description& description) {
  const FieldMap field = io::read_field_map(file.path);
  description.add("nodes", field.values.size());
  for (std::size_t axis = 0; axis < field.axes.size(); ++axis) {
    const auto& [first, step, nodes] = field.axes[axis];
    description.add(kField.required[axis], text_of(first) + " to " + text_of(first + step * (nodes - 1)) + " in " +
                                               std::to_string(nodes) + " nodes");
  }
  double strongest = 0;
  for (const auto& [bx, by, bz] : field.values) strongest = std::max<double>(strongest, std::hypot(bx, by, bz));
  description.add("strongest", text_of(strongest));
}

}  // namespace

void describe_table(const File& file, Description& description) {
  for (const std::string& line : file.lines) {
    const std::set<std::string> words = words_of(line);
    for (const TableKind& kind : kKinds) {
      if (!std::ranges::all_of(kind.required, [&](const std::string& name) { return words.contains(name); })) continue;
      // Prose may have the same words, so the reader must take them for a header before the file gets its kind.
      const io::TableReader header(file.path, kind.required);
      description.set_kind(kind.name);
      return kind.name == kField.name ? describe_field(file, description)
                                      : describe_table_rows(file, kind, description);
    }
  }
}

}  // namespace fles::inspect
