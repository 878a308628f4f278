#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/own_files.hpp"
#include "io/results/result_formats.hpp"

namespace fles::io {

namespace result_file {
inline constexpr const char* kSummary = "summary.json";
inline constexpr const char* kMenu = "menu.toml";
/// Not setup.toml and so on, which may be the user's own.
inline constexpr const char* kSetup = "setup_used.toml";
inline constexpr const char* kField = "field_used.csv";
inline constexpr const char* kMapping = "mapping_used.toml";
inline constexpr const char* kConditions = "conditions_used.toml";
inline constexpr const char* kSelectedHits = "selected_hits.csv";
inline constexpr const char* kFlaggedHits = "flagged_hits.csv";
inline constexpr const char* kOriginalEvents = "original_events.csv";
inline constexpr const char* kTracks = "tracks.csv";
inline constexpr const char* kEvents = "events.csv";
inline constexpr const char* kCandidates = "candidates.csv";
inline constexpr const char* kDaughters = "daughters.csv";
inline constexpr const char* kHistograms = "histograms.csv";
inline constexpr const char* kFlaggedWindows = "flagged_windows.csv";
inline constexpr const char* kLedger = "ledger.csv";
inline constexpr const char* kIdentities = "identities.csv";
inline constexpr const char* kRings = "rings.csv";
inline constexpr const char* kHdf5 = "result.h5";
inline constexpr const char* kSelectedEvents = "selected_events.csv";
inline constexpr const char* kTrackHits = "hits.csv";
inline constexpr const char* kFlaggedDigis = "flagged_digis.slices";
inline constexpr const char* kSelectedDigis = "selected_digis.slices";
inline constexpr const char* kSetAside = "set_aside";
}  // namespace result_file

/// If so, its hits.csv has only the hits of tracks.
[[nodiscard]] bool holds_result_from_digis(const std::filesystem::path& folder);

[[nodiscard]] bool holds_result(const std::filesystem::path& folder);

/// Knows which files of a folder are an earlier result's, and so may be replaced. Refusals throw FileError.
class ResultFolder {
 public:
  /// Refuses a folder in which a new result would replace any other file. It changes nothing.
  ResultFolder(const std::filesystem::path& folder, ResultFormats formats, bool from_digis, std::string_view menu_text);

  /// Refuses if a new result would replace or remove one of these.
  void check_spares(std::span<const std::string> inputs) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// With those that the earlier result has, so that they are neither lost nor left over from another run.
  [[nodiscard]] ResultFormats formats() const { return formats_; }
  /// Whether the user's own menu.toml has the text already.
  [[nodiscard]] bool has_the_menu() const { return has_the_menu_; }

  /// Removes what the new files will not replace, and the summary. Call it when they are whole, and then publish them.
  void make_way_for(const std::vector<std::string>& names) const;

 private:
  [[nodiscard]] bool is_own(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> own_names() const;

  std::filesystem::path path_;
  OwnFiles own_;
  ResultFormats formats_;
  bool has_the_menu_;
};

}  // namespace fles::io
