#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/flesnet/mapping.hpp"
#include "io/flesnet/timeslice_source.hpp"
#include "io/slices/digi_source.hpp"

namespace fles::io::flesnet {

/// When to end before the input does. What has been taken in by then is still given.
struct Ending {
  std::optional<std::uint64_t> max_timeslices{};
  std::function<bool()> stop{};  ///< Asked before each timeslice, and ten times a second while a publisher is silent.

  [[nodiscard]] bool reached(std::uint64_t timeslices) const {
    return max_timeslices == timeslices || (stop && stop());
  }
};

/// The STS digis of the inputs that open_timeslices() takes, at their absolute times. A microslice that overlaps
/// repeat is unpacked once. losses() has the counts of Losses that are not zero. Throws FileError.
[[nodiscard]] std::unique_ptr<DigiSource> open_digis(const std::vector<std::string>& inputs, const Mapping& mapping,
                                                     Ending ending = {});

[[nodiscard]] std::unique_ptr<DigiSource> digis_of(std::unique_ptr<TimesliceSource> timeslices, const Mapping& mapping,
                                                   Ending ending = {});

}  // namespace fles::io::flesnet
