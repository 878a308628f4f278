#include "io/results/result_folder.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"

namespace fles::io {
namespace {

namespace fs = std::filesystem;
namespace file = result_file;

constexpr const char* kOwnFilesList = ".fles-result";
constexpr std::array kInAnyResult{file::kSummary, file::kMenu, file::kSetup, file::kSelectedHits, file::kFlaggedHits};
constexpr std::array kCsvTables{file::kTracks, file::kEvents,     file::kCandidates, file::kFlaggedWindows,
                                file::kLedger, file::kIdentities, file::kRings};
constexpr std::array kFromDigis{file::kTrackHits, file::kFlaggedDigis, file::kSelectedDigis};
/// Only results with a list have these.
constexpr std::array kListedOnly{file::kField, file::kMapping, file::kConditions, file::kOriginalEvents,
                                 file::kSelectedEvents};
constexpr std::array kListedCsvTables{file::kDaughters, file::kHistograms};

std::vector<std::string> names_for(ResultFormats formats, bool from_digis) {
  std::vector<std::string> names(kInAnyResult.begin(), kInAnyResult.end());
  names.insert(names.end(), kListedOnly.begin(), kListedOnly.end());
  if (formats.csv) names.insert(names.end(), kCsvTables.begin(), kCsvTables.end());
  if (formats.csv) names.insert(names.end(), kListedCsvTables.begin(), kListedCsvTables.end());
  if (formats.hdf5) names.emplace_back(file::kHdf5);
  if (from_digis) names.insert(names.end(), kFromDigis.begin(), kFromDigis.end());
  return names;
}

bool has_text(const fs::path& path, std::string_view text) {
  if (std::error_code error; fs::file_size(path, error) != text.size()) return false;
  std::ifstream stream(path, std::ios::binary);
  return std::equal(text.begin(), text.end(), std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
}

void remove_earlier(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  if (error) throw FileError::from_errno(path, "replace", error.value());
}

}  // namespace

bool holds_result_from_digis(const fs::path& folder) { return is_taken(folder / file::kSelectedDigis); }

bool holds_result(const fs::path& folder) { return begins_with_mark(folder / file::kSummary, "\"tracking_seconds\""); }

ResultFolder::ResultFolder(const fs::path& folder, ResultFormats formats, bool from_digis, std::string_view menu_text)
    : path_(folder),
      own_(folder, kOwnFilesList),
      formats_{.csv = formats.csv || is_own(file::kTracks), .hdf5 = formats.hdf5 || is_own(file::kHdf5)},
      has_the_menu_(!is_own(file::kMenu) && has_text(folder / file::kMenu, menu_text)) {
  for (const std::string& name : names_for(formats_, from_digis)) {
    if (is_taken(folder / name) && !is_own(name) && !(name == file::kMenu && has_the_menu_))
      refuse_foreign_file(folder / name);
  }
}

bool ResultFolder::is_own(const std::string& name) const {
  if (own_.has_list()) return own_.holds(name);
  // A result without a list has only its names to go by, and the times of the files that people edit.
  if (!is_taken(path_ / name) || !holds_result(path_) ||
      std::ranges::count(kListedOnly, name) + std::ranges::count(kListedCsvTables, name) > 0)
    return false;
  if (name == file::kTrackHits) return holds_result_from_digis(path_);
  if (name != file::kMenu && name != file::kSetup) return true;
  std::error_code ignored;
  return fs::last_write_time(path_ / name, ignored) <=
         fs::last_write_time(path_ / file::kSummary, ignored) + std::chrono::milliseconds(50);
}

std::vector<std::string> ResultFolder::own_names() const {
  std::vector<std::string> names = names_for({.csv = true, .hdf5 = true}, true);
  std::erase_if(names, [this](const std::string& name) { return !is_own(name); });
  return names;
}

void ResultFolder::check_spares(std::span<const std::string> inputs) const {
  for (const std::string& name : names_for({.csv = true, .hdf5 = true}, true)) {
    // A file that is not its own stays, but its temporary name is used all the same.
    io::check_spares(is_own(name) ? path_ / name : partial_name_of(path_ / name), inputs);
  }
  std::error_code absent;
  for (const fs::path& slice : fs::directory_iterator(path_ / file::kSetAside, absent)) io::check_spares(slice, inputs);
}

void ResultFolder::make_way_for(const std::vector<std::string>& names) const {
  const std::vector<std::string> earlier = own_names();
  // One may have been edited while the run lasted.
  for (const std::string& name : names) {
    if (is_taken(path_ / name) && std::ranges::count(earlier, name) == 0) refuse_foreign_file(path_ / name);
  }
  own_.enter(names, earlier);
  // summary.json vouches for the tables beside it, so it must not be there while they are of two runs.
  remove_earlier(path_ / file::kSummary);
  for (const std::string& name : earlier) {
    if (std::ranges::count(names, name) == 0) remove_earlier(path_ / name);
  }
}

}  // namespace fles::io
