#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>

#include "services/store/series_reader.hpp"

namespace fles::farm {

/// The slices that `fles repair` has redone in a run's folder. Each repair has a series of its own, with its slices in
/// order. Failures throw FileError.
class StoredRepairs {
 public:
  StoredRepairs(const std::filesystem::path& folder, std::uint64_t run);

  /// The latest repair that has all pieces of the slice, at the first of them; or null. Ask for rising numbers.
  [[nodiscard]] SeriesReader* find(std::uint64_t slice);

 private:
  struct Repair {
    explicit Repair(const Series& series) : files(series), unread(files.position()) {}
    void find_next();

    SeriesReader files;
    SeriesReader::Position unread;
    std::optional<std::uint64_t> slice;  ///< The next. Unset at the end.
    SeriesReader::Position first_piece{};
  };

  std::deque<Repair> repairs_;
};

}  // namespace fles::farm
