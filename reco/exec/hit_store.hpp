#pragma once

#include <span>

#include "reco/data/hit_columns.hpp"
#include "reco/data/slice_input.hpp"
#include "reco/exec/buffer.hpp"
#include "reco/exec/row_sorter.hpp"
#include "reco/exec/transfers.hpp"

namespace fles {

/// For each entry of a list of rows, which count through `first` and on through `second`.
struct CopyHits {
  const std::uint64_t* rows;
  ResidentHits first, second;
  WritableHitColumns out;

  FLES_INLINE void operator()(int i) const {
    const int row = row_in(rows[i]);
    out.store(i, row < first.count ? first.columns.whole_hit(row) : second.columns.whole_hit(row - first.count));
  }
};

/// Columns of hits in one block of an executor's memory, so that one copy uploads them all. Each call of reserve() or
/// upload() replaces them.
class HitStore {
 public:
  explicit HitStore(Executor& executor) : executor_(executor), block_(executor), downloads_(executor) {}

  /// For stages to fill. Each column has room for a pack more.
  [[nodiscard]] WritableHitColumns reserve(int count);

  /// One part after the other. They must last as long as the result is used.
  [[nodiscard]] ResidentHits upload(std::span<const HitsView> parts);

  /// Waits, and appends the first `count` rows of what reserve() gave.
  void append_to(Hits& hits, int count);

 private:
  Executor& executor_;
  Mirror<std::byte> block_;
  Downloads downloads_;
  WritableHitColumns reserved_{};
};

}  // namespace fles
