#pragma once

#include <functional>
#include <vector>

#include "io/files/scratch_file.hpp"
#include "reco/data/slice_input.hpp"

namespace fles::calib {

/// A time slice that owns its rows, with its halo. Both tables are in order of time.
struct Chunk {
  TimeRange core{};
  Hits hits{};
  Digis digis{};
  InputEvents input_events{};
};

/// Keeps an input on the disk, so that it can be gone through again and again, whatever it came from.
class Recording {
 public:
  void append(const Chunk& chunk);
  [[nodiscard]] std::size_t size() const { return starts_.size(); }
  [[nodiscard]] Chunk operator[](std::size_t number) const;

 private:
  io::ScratchFile file_{"the data to calibrate with"};
  std::vector<std::uint64_t> starts_;
};

}  // namespace fles::calib
