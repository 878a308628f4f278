#include "reco/exec/row_sorter.hpp"

#include <algorithm>
#include <bit>

#include "reco/exec/stage_queue.hpp"

namespace fles {

int bits_for(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(count, 2) - 1)));
}

const std::uint64_t* RowSorter::sort(const std::uint64_t* rows, int count, std::initializer_list<SortField> fields) {
  std::uint64_t* const keys = keys_.reserve(count);
  std::uint64_t* const sorted = sorted_.reserve(count);
  const StageQueue run{executor_, stop_.reserve(1)};
  executor_.fill(run.stop, 0, sizeof(int));
  for (const SortField& field : fields) {
    run(KeyRows{rows, field, keys}, count);
    run(SortKeys{keys, sorted, 32, 32 + field.bits}, count);
    rows = sorted;
  }
  return sorted;
}

}  // namespace fles
