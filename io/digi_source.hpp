#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "reco/data/digis.hpp"

namespace fles::io {

/// A stream of digis: a file, a publisher or the simulator.
class DigiSource {
 public:
  enum class State {
    kMore,
    kIdle,  ///< A live source had nothing within a tenth of a second. Ask again.
    kEnded,
  };

  DigiSource() = default;
  virtual ~DigiSource() = default;
  DigiSource(const DigiSource&) = delete;
  DigiSource& operator=(const DigiSource&) = delete;

  /// Appends the next piece, each digi once, in the order of sorted_by_time(). Only kMore comes with digis. A source
  /// that is damaged beyond repair gives all its whole records first, and then throws FileError.
  [[nodiscard]] virtual State read(Digis& digis) = 0;
  /// No digi before this is still to come.
  [[nodiscard]] virtual std::int64_t complete_until_ns() const = 0;
  /// What it has had to leave out so far, by name, such as "components_dropped". They go into the summary.
  [[nodiscard]] virtual std::vector<std::pair<std::string, std::uint64_t>> losses() const { return {}; }
};

}  // namespace fles::io
