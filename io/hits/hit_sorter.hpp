#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/files/scratch_file.hpp"
#include "io/hits/event_packer.hpp"
#include "reco/data/hits.hpp"

namespace fles::io {

/// Sorts any number of hits by time in bounded memory. Sorted runs go to a temporary file, and are merged as they are
/// taken. Failures throw FileError.
class HitSorter {
 public:
  static constexpr std::size_t kRunRows = std::size_t{1} << 18;

  /// With a packer, the hits have its times, and are put in the order of their events' numbers.
  explicit HitSorter(EventPacker* packer) : packer_(packer) {}

  /// One run, which should have about kRunRows.
  void add(const Hits& hits);
  /// Call it after the last add(). It renumbers the packer's events.
  void finish();
  /// Appends the next hits, at most `rows` of them, and returns how many.
  std::size_t take(Hits& hits, std::size_t rows);

 private:
  struct Run {
    std::vector<Hit> hits{};
    std::size_t next = 0;
    std::uint64_t file_begin = 0, file_end = 0;  ///< The rows that are still in the file.
  };
  struct Head {
    std::int64_t ns;
    std::size_t run;
    friend auto operator<=>(const Head&, const Head&) = default;
  };

  void spill(Run& run);
  /// Puts the run's next hit, if it has one, on the heap.
  void offer(std::size_t number);

  EventPacker* packer_;
  std::vector<Run> runs_;
  std::optional<ScratchFile> file_;
  std::vector<Head> heads_;
};

}  // namespace fles::io
