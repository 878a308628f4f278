#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/file_error.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "tests/hit_tables.hpp"

namespace fles::io::test {

using fles::test::filtered;
using fles::test::shuffled;
using fles::test::within;

inline const std::filesystem::path kSample = FLES_SOURCE_DIR "/tests/sample";
inline const std::filesystem::path kSampleMenu = FLES_SOURCE_DIR "/tests/io/sample-menu.toml";
/// The files that every result in CSV has, and `more`, in the order of names_in().
inline std::vector<std::string> result_files(std::vector<std::string> more = {}) {
  more.insert(more.end(), {".fles-result", "candidates.csv", "daughters.csv", "events.csv", "flagged_hits.csv",
                           "flagged_windows.csv", "ledger.csv", "menu.toml", "selected_hits.csv", "setup_used.toml",
                           "summary.json", "tracks.csv"});
  std::ranges::sort(more);
  return more;
}

inline std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError::from_errno(path, "open");
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

inline std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

/// All of a result that must not depend on how the work was done: the tables but the ledger, the menu, and the
/// summary from `windows` on.
inline std::string invariant_part(const std::filesystem::path& folder,
                                  const std::vector<std::string>& names = result_files()) {
  std::string all;
  for (const std::string& name : names) {
    if (name == ".fles-result" || name == "ledger.csv" || name == "setup_used.toml") continue;
    const std::string text = contents(folder / name);
    all += name == "summary.json" ? text.substr(text.find("\"windows\"")) : text;
  }
  return all;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The first line of a stored result that the invariant_part() of `folder` does not have in its place, or nothing.
/// Tables may be added, and columns at the end.
inline std::string first_line_lost(const std::filesystem::path& stored, const std::filesystem::path& folder) {
  std::vector<std::string> names = result_files();
  std::erase_if(names, [&](const std::string& name) { return !std::filesystem::exists(stored / name); });
  // Ids that passed 64 bits have other values now.
  std::istringstream old_lines(replaced(invariant_part(stored, names), "1717986918400003000000", "506920888320614400"));
  std::istringstream new_lines(invariant_part(folder, names));
  for (std::string old_line, new_line; std::getline(old_lines, old_line);) {
    if (!std::getline(new_lines, new_line) || !(new_line + ',').starts_with(old_line + ',')) return old_line;
  }
  return {};
}

/// A temporary folder that lasts as long as the object.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(path_.data()) == nullptr) throw FileError::from_errno(path_, "create");
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ + "/" + name; }

  std::filesystem::path write(const std::string& name, std::string_view text) const {
    std::ofstream(*this / name, std::ios::binary) << text;
    return *this / name;
  }

  /// The text with this folder left out of all paths.
  [[nodiscard]] std::string relative(const std::string& text) const { return replaced(text, path_ + "/", ""); }

  /// The message of the FileError that `action` throws, with relative paths.
  template <class Action>
  [[nodiscard]] std::string error_of(const Action& action) const {
    try {
      static_cast<void>(action());
    } catch (const FileError& error) {
      return relative(error.what());
    }
    return "no error";
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "fles-test-XXXXXX";
};

/// Strip stations at z = 10, 20 and 30.
inline Setup three_stations() {
  Setup setup;
  for (const double z : {10, 20, 30}) setup.stations.push_back({.z = z, .half_size = {50, 50}});
  return setup;
}

/// Valid hits of three_stations() in order of time and id, the first at `start_ns`.
inline Hits random_hits(std::size_t count, unsigned seed, std::int64_t start_ns = 0) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> position(-40, 40);
  std::geometric_distribution<int> step_ns(0.3);
  Hits hits;
  std::int64_t ns = start_ns;
  for (std::size_t row = 0; row < count; ++row) {
    const auto station = static_cast<std::uint8_t>(random() % 3);
    hits.push_back({.id = row,
                    .station = station,
                    .x = position(random),
                    .y = position(random),
                    .z = static_cast<float>(10 * (station + 1)),
                    .time = {ns, 0.3F},
                    .dx = 0.002F,
                    .dy = 0.02F,
                    .dxy = -2e-5F,
                    .dt = 3.5F,
                    .front = static_cast<std::int64_t>(random() % 1000),
                    .back = kNoCluster});
    ns += step_ns(random) + (random() % 200 == 0 ? 1000 : 0);
  }
  return hits;
}

/// The hits with the first row moved to the end, where a streaming reader meets the disorder last.
inline Hits with_first_row_last(const Hits& hits) {
  Hits moved;
  moved.append(hits, 1, hits.size());
  moved.append(hits, 0, 1);
  return moved;
}

}  // namespace fles::io::test
