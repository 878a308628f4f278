#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/files/scratch_file.hpp"

namespace fles::io {

/// Finds an id that occurs twice in a file, in bounded memory. Ids that count up line by line are kept as one run;
/// if there are many runs, they go to a temporary file in sorted batches, which are merged at the end.
class UniqueIds {
 public:
  struct Repeat {
    std::uint64_t id;
    std::uint64_t first_line;
    std::uint64_t second_line;
  };

  explicit UniqueIds(std::size_t runs_in_memory = std::size_t{1} << 16) : runs_in_memory_(runs_in_memory) {}

  void add(std::uint64_t id, std::uint64_t line) {
    if (!runs_.empty() && runs_.back().continues_with(id, line)) {
      ++runs_.back().last_id;
      return;
    }
    if (runs_.size() == runs_in_memory_) spill();
    runs_.push_back({id, id, line});
  }

  /// The lowest repeated id, if there is one. Call it after the last add().
  [[nodiscard]] std::optional<Repeat> find_repeat();

 private:
  struct Run {
    std::uint64_t first_id;
    std::uint64_t last_id;
    std::uint64_t first_line;

    [[nodiscard]] std::uint64_t line_of(std::uint64_t id) const { return first_line + (id - first_id); }
    [[nodiscard]] bool continues_with(std::uint64_t id, std::uint64_t line) const {
      return id > last_id && id - last_id == 1 && line == line_of(id);
    }
  };
  struct Batch;

  void sort_runs();
  void spill();
  /// Loads the next runs of a batch; false if it has no more.
  bool load(Batch& batch, std::size_t runs);

  std::size_t runs_in_memory_;
  std::vector<Run> runs_;
  std::optional<ScratchFile> file_;
  std::size_t batches_in_file_ = 0;  ///< Each of `runs_in_memory_` runs.
};

}  // namespace fles::io
