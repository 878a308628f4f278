#include "services/store/verification.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "services/store/manifest.hpp"

namespace fles::farm {
namespace {

using Reporter = std::function<void(const Verified&)>;

std::string text_of(const io::TapeChecksums& sums) {
  return fmt::format("{} bytes, adler32 {:08x}, crc32 {:08x}", sums.bytes, sums.adler32, sums.crc32);
}

Verified verified(const std::filesystem::path& file, const io::TapeChecksums& listed) {
  if (!io::is_taken(file)) return {file, Verified::State::kBad, "the file is missing"};
  const io::TapeChecksums found = io::tape_checksums_of(file);
  if (found == listed) return {file, Verified::State::kGood, text_of(found)};
  return {file, Verified::State::kBad,
          fmt::format("the file has {}, and its manifest says {}", text_of(found), text_of(listed))};
}

/// Returns their names.
std::set<std::string> verify_listed(const std::filesystem::path& manifest, const Reporter& report) {
  std::set<std::string> names;
  for (const auto& [name, checksums] : read_manifest(manifest).files) {
    report(verified(manifest.parent_path() / name, checksums));
    names.insert(name);
  }
  return names;
}

void verify_folder(const std::filesystem::path& folder, const Reporter& report) {
  const std::map<Series, SeriesFiles> all = series_in(folder);
  if (std::ranges::none_of(all, [](const auto& one) { return one.second.has_manifest; }))
    throw io::FileError(folder, "the folder has no manifest; a store writes one when it closes its first file");
  for (const auto& [series, present] : all) {
    const std::set<std::string> listed =
        present.has_manifest ? verify_listed(series.manifest(), report) : std::set<std::string>();
    for (const auto& [index, file] : present.files) {
      if (listed.contains(file.filename())) continue;
      // A store has listed a file before it begins the next.
      report(index + 1 == present.end() ? Verified{file, Verified::State::kOpen, "it is in no manifest yet"}
                                        : Verified{file, Verified::State::kBad, "no manifest lists the file"});
    }
  }
}

void verify_file(const std::filesystem::path& file, const Reporter& report) {
  for (const auto& [series, present] : series_in(file.parent_path())) {
    const auto is_it = [&](const auto& one) { return one.second.filename() == file.filename(); };
    if (std::ranges::none_of(present.files, is_it)) continue;
    for (const auto& [name, checksums] : read_manifest(series.manifest()).files) {
      if (name == file.filename()) return report(verified(file, checksums));
    }
    return report({file, Verified::State::kBad, "its manifest does not list the file"});
  }
  throw io::FileError(file, io::is_taken(file) ? "this is neither a store's file, nor a manifest, nor a folder"
                                               : "there is no such file or folder");
}

}  // namespace

void verify_files(const std::filesystem::path& path, const Reporter& report) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) return verify_folder(path, report);
  if (path.extension() != ".json") return verify_file(path, report);
  verify_listed(path, report);
}

}  // namespace fles::farm
