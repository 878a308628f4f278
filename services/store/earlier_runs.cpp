#include "services/store/earlier_runs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <map>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "services/runtime/descriptor.hpp"
#include "services/store/manifest.hpp"
#include "services/store/result_file.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

/// The checkpoint comes first and the manifest last. So no store goes on with what a move that was killed has left.
std::vector<fs::path> all_files_of(const Series& series, const SeriesFiles& present) {
  std::vector<fs::path> files;
  if (present.has_checkpoint) files.push_back(series.checkpoint());
  for (const auto& [index, file] : present.files) files.push_back(file);
  if (present.has_manifest) files.push_back(series.manifest());
  return files;
}

/// Nothing for a file that is not a store's.
std::optional<std::uint64_t> run_of(const fs::path& file) {
  try {
    return file.extension() == ".json" ? read_manifest(file).run : ResultFileReader(file).read().opening().run();
  } catch (const io::FileError&) {
    return std::nullopt;
  }
}

/// One folder for all, under the name of the first run that any of them has.
fs::path place_for(const std::vector<fs::path>& files) {
  std::optional<std::uint64_t> run;
  for (auto file = files.begin(); !run && file != files.end(); ++file) run = run_of(*file);
  const fs::path usual = files.front().parent_path() / "earlier" / (run ? fmt::format("{:016x}", *run) : "unknown");
  fs::path place = usual;
  const auto is_there = [&](const fs::path& file) { return io::is_taken(place / file.filename()); };
  for (int copy = 2; std::ranges::any_of(files, is_there); ++copy) place = fmt::format("{}-{}", usual.string(), copy);
  return place;
}

/// It holds the lock that a store takes on its last file.
std::optional<Descriptor> lock_on(const SeriesFiles& present) {
  if (present.files.empty()) return std::nullopt;
  const fs::path& file = present.files.rbegin()->second;
  const int number = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw io::FileError::from_errno(file, "read");
  Descriptor descriptor(number, "read");
  if (::flock(number, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw io::FileError(file, "another farm is writing this file");
  return descriptor;
}

/// Returns whether it has.
bool remove_if_own(const fs::path& file) {
  if (!run_of(file)) return false;
  std::error_code error;
  fs::remove(file, error);
  if (error) throw io::FileError::from_errno(file, "remove", error.value());
  return true;
}

fs::path move_aside(const std::vector<fs::path>& files) {
  fs::path place = place_for(files);
  for (const fs::path& file : files) {
    std::error_code error;
    fs::create_directories(place, error);
    if (!error) fs::rename(file, place / file.filename(), error);
    if (error) throw io::FileError::from_errno(file, "move aside", error.value());
  }
  for (const fs::path& changed : {place, place.parent_path(), files.front().parent_path()}) io::sync_folder(changed);
  return place;
}

}  // namespace

std::optional<fs::path> place_for_earlier_run(const fs::path& folder) {
  const std::map<Series, SeriesFiles> all = series_in(folder);
  if (all.empty()) return std::nullopt;
  return place_for(all_files_of(all.begin()->first, all.begin()->second));
}

void check_no_farm_writes(const fs::path& folder) {
  for (const auto& [series, present] : series_in(folder)) static_cast<void>(lock_on(present));
}

std::optional<fs::path> clear_earlier_run(const fs::path& folder, bool overwrite, std::uint32_t store,
                                          std::uint32_t stores) {
  std::optional<fs::path> place;
  for (const auto& [series, present] : series_in(folder)) {
    if ((series.kind == Series::Kind::kStore ? series.number % stores : 0) != store) continue;
    const std::optional<Descriptor> lock = lock_on(present);
    std::vector<fs::path> kept;
    for (const fs::path& file : all_files_of(series, present)) {
      if (!overwrite || !remove_if_own(file)) kept.push_back(file);
    }
    if (!kept.empty()) place = move_aside(kept);
  }
  return place;
}

}  // namespace fles::farm
