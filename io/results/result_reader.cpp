#include "io/result_reader.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "io/files/own_files.hpp"
#include "io/results/csv_reader.hpp"
#include "io/results/hdf5/result_file.hpp"
#include "io/results/result_folder.hpp"
#include "io/results/summary.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

struct KnownTable {
  enum Maker { kRun, kRunFromDigis, kQa, kSimulation };

  const char* name;
  const char* key;  ///< One of its columns.
  Maker maker = kRun;
};

constexpr auto kKnownTables = std::to_array<KnownTable>({{"tracks", "track_id"},
                                                         {"events", "event_id"},
                                                         {"candidates", "channel"},
                                                         {"daughters", "candidate_id"},
                                                         {"identities", "track_id"},
                                                         {"rings", "ring_id"},
                                                         {"flagged_windows", "window"},
                                                         {"ledger", "outcome"},
                                                         {"histograms", "name"},
                                                         {"selected_hits", "hit_id"},
                                                         {"flagged_hits", "hit_id"},
                                                         {"original_events", "event_id"},
                                                         {"hits", "hit_id", KnownTable::kRunFromDigis},
                                                         {"track_matches", "track_id", KnownTable::kQa},
                                                         {"event_matches", "event_id", KnownTable::kQa},
                                                         {"candidate_matches", "candidate_id", KnownTable::kQa},
                                                         {"efficiency_maps", "name", KnownTable::kQa},
                                                         {"truth_events", "event_id", KnownTable::kSimulation},
                                                         {"truth_particles", "particle_id", KnownTable::kSimulation},
                                                         {"truth_hits", "hit_id", KnownTable::kSimulation}});

[[noreturn]] void refuse_name(const std::filesystem::path& place, const std::string& lack, const std::string& name,
                              const std::vector<std::string>& known) {
  const std::vector<std::string_view> names(known.begin(), known.end());
  throw FileError(place,
                  lack + " '" + name + "'" + (names.empty() ? "" : "; the nearest is " + nearest_name(name, names)));
}

}  // namespace

struct ResultReader::State {
  struct CsvTable {
    std::filesystem::path file;
    const KnownTable* known;
    std::optional<CsvResultReader> reader{};
  };

  /// One that has not passed this row.
  CsvResultReader& reader_of(const std::string& name, std::size_t row) {
    CsvTable& table = csv.at(name);
    if (table.known->maker == KnownTable::kQa && std::filesystem::last_write_time(table.file) < written)
      throw FileError(table.file, "it is of an earlier result; run fles qa again");
    if (!table.reader || table.reader->position() > row) table.reader.emplace(table.file, name, table.known->key);
    return *table.reader;
  }

  std::filesystem::path folder;
  std::filesystem::file_time_type written = std::filesystem::file_time_type::min();  ///< Of the summary.
  std::map<std::string, std::vector<std::string>> hdf5;
  std::map<std::string, CsvTable> csv;
};

ResultReader::ResultReader(const std::filesystem::path& folder) : state_(std::make_unique<State>()) {
  state_->folder = folder;
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
    throw FileError(folder, "there is no such folder");
  const bool is_result = holds_result(folder);
  if (is_result) {
    check_result_version(folder);
    state_->written = std::filesystem::last_write_time(folder / result_file::kSummary);
  }
  if (const std::filesystem::path file = folder / result_file::kHdf5; is_result && is_taken(file)) {
    const hdf5::Outline outline = hdf5::read_attributes(file);
    if (outline.format != hdf5::kResultFormat || outline.format_version > hdf5::kResultVersion)
      throw FileError(file, "this is no result of a version that this program knows");
    state_->hdf5 = hdf5::read_names(file);
  }
  for (const KnownTable& table : kKnownTables) {
    if ((!is_result && table.maker < KnownTable::kQa) || state_->hdf5.contains(table.name)) continue;
    if (table.maker == KnownTable::kRunFromDigis && !holds_result_from_digis(folder)) continue;
    for (const char* const ending : {".csv", ".csv.zst", ".csv.gz"}) {
      if (const std::filesystem::path file = folder / table.name += ending; is_taken(file))
        state_->csv.try_emplace(table.name, State::CsvTable{file, &table});
    }
  }
  if (state_->csv.empty() && state_->hdf5.empty())
    throw FileError(folder, "it holds neither a whole result nor the truth of a simulation");
}

ResultReader::~ResultReader() = default;
ResultReader::ResultReader(ResultReader&& other) noexcept = default;
ResultReader& ResultReader::operator=(ResultReader&& other) noexcept = default;

std::vector<std::string> ResultReader::tables() const {
  std::vector<std::string> names;
  for (const auto& [name, columns] : state_->hdf5) names.push_back(name);
  for (const auto& [name, table] : state_->csv) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> ResultReader::columns(const std::string& table) const {
  if (state_->hdf5.contains(table)) return state_->hdf5.at(table);
  if (!state_->csv.contains(table)) refuse_name(state_->folder, "it has no table", table, tables());
  return state_->reader_of(table, std::numeric_limits<std::size_t>::max()).columns();
}

ResultRows ResultReader::read(const std::string& table, const std::vector<std::string>& columns, std::size_t first,
                              std::size_t rows) {
  const std::filesystem::path summary = state_->folder / result_file::kSummary;
  if (std::error_code gone; state_->written != std::filesystem::file_time_type::min() &&
                            std::filesystem::last_write_time(summary, gone) != state_->written)
    throw FileError(state_->folder, "its result has been replaced since it was opened");
  const std::vector<std::string> all = this->columns(table);
  for (const std::string& name : columns) {
    if (std::ranges::count(all, name) == 0)
      refuse_name(state_->folder, "the table " + table + " has no column", name, all);
  }
  const std::vector<std::string>& wanted = columns.empty() ? all : columns;
  if (state_->hdf5.contains(table))
    return hdf5::read_rows(state_->folder / result_file::kHdf5, table, wanted, first, rows);
  return state_->reader_of(table, first).read(wanted, first, rows);
}

}  // namespace fles::io
