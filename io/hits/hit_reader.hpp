#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <string_view>

#include "io/hits/event_packer.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// In the column `frame`: whether the positions are those of the design, or have been aligned.
inline constexpr std::string_view kDesignFrame = "design";
inline constexpr std::string_view kAlignedFrame = "aligned";

/// Bit `s` stands for station `s`.
using StationMask = std::uint64_t;
inline constexpr StationMask kAllStations = std::numeric_limits<StationMask>::max();

/// Reads a hit file in the order of its rows, in bounded memory, and checks every hit against the setup. Of the rows
/// of other stations, only the id, the station and the event are read.
/// Any fault throws FileError. A repeated id is reported when the end of the file is reached.
class HitReader {
 public:
  HitReader(const std::filesystem::path& path, const Setup& setup, StationMask stations = kAllStations);
  ~HitReader();
  HitReader(const HitReader&) = delete;
  HitReader& operator=(const HitReader&) = delete;

  /// Appends up to `rows` hits and returns how many: fewer only at the end of the file.
  std::size_t read(Hits& hits, std::size_t rows);

  /// Uses up the file to tell whether its hits are in order of time, or of event if they have no times. That is much
  /// quicker than reading them, and finds few faults.
  [[nodiscard]] bool skim_order();

  /// In place of read(): whether the first row says that it is aligned.
  [[nodiscard]] bool starts_aligned();

  /// What gives the hits their times; null if the file has its own.
  [[nodiscard]] EventPacker* packer() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

/// All hits of a file, in the order of its rows.
[[nodiscard]] Hits read_hits(const std::filesystem::path& path, const Setup& setup);

}  // namespace fles::io
