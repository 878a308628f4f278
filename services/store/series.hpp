#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

namespace fles::farm {

/// Names the files that one store, or one repair, writes for a run.
struct Series {
  enum class Kind { kStore, kRepair };

  std::filesystem::path folder;
  std::uint32_t number = 0;
  Kind kind = Kind::kStore;

  /// Such as "store-0.fles" for the first, and "store-0_0001.fles" for the second.
  [[nodiscard]] std::filesystem::path file(std::uint32_t index) const;
  [[nodiscard]] std::filesystem::path manifest() const;
  [[nodiscard]] std::filesystem::path checkpoint() const;

  friend auto operator<=>(const Series&, const Series&) = default;
};

/// Those of a series that are in its folder.
struct SeriesFiles {
  std::map<std::uint32_t, std::filesystem::path> files;  ///< By their index.
  bool has_manifest = false;
  bool has_checkpoint = false;

  /// One more than the highest index.
  [[nodiscard]] std::uint32_t end() const { return files.empty() ? 0 : files.rbegin()->first + 1; }
};

/// Empty if there is no such folder.
[[nodiscard]] std::map<Series, SeriesFiles> series_in(const std::filesystem::path& folder);

}  // namespace fles::farm
