#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "io/results/ledger.hpp"
#include "io/results/legend.hpp"
#include "io/results/provenance.hpp"
#include "io/slices/source.hpp"
#include "reco/data/events.hpp"
#include "reco/data/quality.hpp"
#include "reco/hit_finder.hpp"

namespace fles::io {

/// The version of a result folder's layout and columns. Adding a column or a key does not change it.
inline constexpr int kResultFormatVersion = 1;

/// What was found and what was written, summed over the slices.
struct Totals {
  std::uint64_t slices = 0;
  std::uint64_t windows = 0;
  std::uint64_t windows_flagged = 0;
  std::uint64_t hits = 0;
  std::uint64_t hits_masked = 0;
  std::uint64_t collision_hits = 0, long_tracks = 0;  ///< See Quality.
  SelectionCounts found{};
  Quality quality{};                    ///< Only the histograms of the analysis.
  std::uint64_t unavailable_lines = 0;  ///< In every slice.
  std::uint64_t candidates = 0;
  std::uint64_t tracks_stored = 0;
  std::uint64_t events_stored = 0;
  std::uint64_t candidates_stored = 0;
  double tracking_seconds = 0;
  double selection_seconds = 0;
  double hit_finding_seconds = 0;
  double identification_seconds = 0;
  std::optional<DigiCounts> digis{};  ///< Set if the input is digis.
  LedgerTotals ledger{};

  /// All but the ledger.
  void add(const SliceOutput& slice);
};

/// How a run went: the part of summary.json that its slices do not tell.
struct RunReport {
  double sorting_seconds = 0;  ///< Ahead of the slices. It counts as tracking.
  std::string backend{};       ///< As name_of(Backend) gives it.
  std::string backend_description{};
  int threads = 0;
  std::string finder{};  ///< As name_of(Finder) gives it.
  std::string finder_description{};
  /// Further keys, such as a farm's number of workers.
  std::vector<std::pair<std::string, std::variant<std::uint64_t, double, std::string>>> more{};
  Losses losses{};
  std::string input_fault{};  ///< Why the input has ended early, if it has.
  Provenance provenance{};
};

/// The text of summary.json.
[[nodiscard]] std::string summary_json(const Totals& totals, const Legend& legend, const RunReport& report);

/// What a reprocessing keeps of a result's summary, as JSON: the counters and the live time of the first run. Throws
/// FileError.
[[nodiscard]] std::string original_summary_of(const std::filesystem::path& folder);

/// Throws FileError if the result is of a later version.
void check_result_version(const std::filesystem::path& folder);

/// Which run a result is of.
struct ResultOrigin {
  std::string run;       ///< Empty unless it is a farm's.
  std::int64_t unix_ns;  ///< When that started, or else when the result was written.
  std::uint64_t slices;
};

/// Nothing if the folder has no result.
[[nodiscard]] std::optional<ResultOrigin> origin_of_result(const std::filesystem::path& folder);

/// For people: "35.00% of the time, with 34.20% of the data". Empty if nothing was lost.
[[nodiscard]] std::string describe_live_time(const BeamAccount& beam);

/// All that was left out, for people: "components_dropped 2, digis_unknown 40". Empty if nothing was.
[[nodiscard]] std::string describe_losses(const Totals& totals, const RunReport& report);

/// Throws if the input has ended early. Call it once the result is safe.
void check_input_was_whole(const std::string& input_fault);

/// The same if collisions have left many hits and almost no tracks.
void check_hits_made_tracks(const Totals& totals, bool is_written = true);

}  // namespace fles::io
