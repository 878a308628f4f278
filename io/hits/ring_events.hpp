#pragma once

#include <cstdint>
#include <filesystem>

#include "io/text/line_reader.hpp"
#include "reco/data/hits.hpp"

namespace fles::io {

/// Reads the event files of CBM's stand-alone ring finder: for each event a line `NUMBER HITS`, then a line `X Y` for
/// each hit, in cm. They have no times, so the k-th event, counted from 1, is put in the middle of window k. A hit's id
/// is its line. Failures throw FileError.
class RingEventReader {
 public:
  static constexpr float kCbmPixelCm = 0.6125F;

  RingEventReader(const std::filesystem::path& path, const WindowGrid& grid, float pixel_cm = kCbmPixelCm);

  /// Appends the next event's hits. False at the end of the file.
  bool read(Hits& hits);
  [[nodiscard]] std::int64_t events() const { return events_; }

 private:
  /// The two numbers of the next line that has any text, or false at the end.
  template <class Number>
  bool read_pair(Number& first, Number& second, const char* expected);

  LineReader lines_;
  WindowGrid grid_;
  float error_;
  std::int64_t events_ = 0;
};

}  // namespace fles::io
