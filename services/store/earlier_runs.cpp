#include "services/store/earlier_runs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <charconv>
#include <map>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "services/runtime/descriptor.hpp"
#include "services/store/result_file.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

/// By their numbers.
std::map<std::uint32_t, fs::path> store_files_in(const fs::path& folder) {
  std::map<std::uint32_t, fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    std::uint32_t number = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), number);
    if (name == result_file_path({}, number) && entry.is_regular_file(absent)) files.emplace(number, entry.path());
  }
  return files;
}

/// Nothing for a file that does not begin like a store's.
std::optional<std::uint64_t> run_of(const fs::path& file) {
  try {
    return ResultFileReader(file).read().opening().run();
  } catch (const io::FileError&) {
    return std::nullopt;
  }
}

fs::path place_for(const fs::path& file) {
  const std::optional<std::uint64_t> run = run_of(file);
  const fs::path usual = file.parent_path() / "earlier" / (run ? fmt::format("{:016x}", *run) : "unknown");
  fs::path place = usual;
  for (int copy = 2; io::is_taken(place / file.filename()); ++copy) place = fmt::format("{}-{}", usual.string(), copy);
  return place;
}

/// It holds the lock that a store takes.
Descriptor locked(const fs::path& file) {
  const int number = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw io::FileError::from_errno(file, "read");
  Descriptor descriptor(number, "read");
  if (::flock(number, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw io::FileError(file, "another farm is writing this file");
  return descriptor;
}

}  // namespace

std::optional<fs::path> place_for_earlier_run(const fs::path& folder) {
  const std::map<std::uint32_t, fs::path> files = store_files_in(folder);
  return files.empty() ? std::nullopt : std::optional(place_for(files.begin()->second));
}

void check_no_farm_writes(const fs::path& folder) {
  for (const auto& [number, file] : store_files_in(folder)) static_cast<void>(locked(file));
}

std::optional<fs::path> clear_earlier_run(const fs::path& folder, bool overwrite, std::uint32_t store,
                                          std::uint32_t stores) {
  std::optional<fs::path> place;
  for (const auto& [number, file] : store_files_in(folder)) {
    if (number % stores != store) continue;
    const Descriptor lock = locked(file);
    std::error_code error;
    if (overwrite && run_of(file)) {
      fs::remove(file, error);
      if (error) throw io::FileError::from_errno(file, "remove", error.value());
      continue;
    }
    place = place_for(file);
    fs::create_directories(*place, error);
    if (!error) fs::rename(file, *place / file.filename(), error);
    if (error) throw io::FileError::from_errno(file, "move aside", error.value());
    for (const fs::path& changed : {*place, place->parent_path(), folder}) io::sync_folder(changed);
  }
  return place;
}

}  // namespace fles::farm
