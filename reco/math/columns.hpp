#pragma once

#include <vector>

#include "reco/math/lanes.hpp"

namespace fles {

/// No back end has more lanes.
inline constexpr int kMostLanes = 16;

/// Records with each field in a column of its own, for stages that sweep over them many times.
template <template <class> class Record>
struct ColumnsView {
  const float* values;
  int stride;  ///< A multiple of the lanes. The rows beyond `size` repeat the last.
  int size;

  template <class L>
  [[nodiscard]] FLES_INLINE Record<typename L::Real> load(int row) const {
    std::array<typename L::Real, kFields<Record>> fields;
    FLES_UNROLL
    for (int field = 0; field < kFields<Record>; ++field) fields[field] = L::load(values + field * stride + row);
    return same_bytes<Record<typename L::Real>>(fields);
  }

  template <class L>
  [[nodiscard]] FLES_INLINE Record<typename L::Real> gather(const typename L::Index& rows) const {
    std::array<typename L::Real, kFields<Record>> fields;
    FLES_UNROLL
    for (int field = 0; field < kFields<Record>; ++field) fields[field] = L::gather(values + field * stride, rows);
    return same_bytes<Record<typename L::Real>>(fields);
  }
};

template <template <class> class Record>
FLES_INLINE void store_in_columns(const Record<float>& record, float* values, int stride, int row) {
  const auto fields = fields_of(record);
  FLES_UNROLL
  for (int field = 0; field < kFields<Record>; ++field) values[field * stride + row] = fields[field];
}

/// Lays out `record(0)` to `record(size - 1)` in `memory`.
template <template <class> class Record, class RecordAt>
ColumnsView<Record> in_columns(std::vector<float>& memory, int size, const RecordAt& record) {
  const int stride = (size + kMostLanes - 1) / kMostLanes * kMostLanes;
  if (memory.size() < static_cast<std::size_t>(stride) * kFields<Record>) memory.resize(stride * kFields<Record>);
  std::array<float, kFields<Record>> fields{};
  for (int row = 0; row < stride; ++row) {
    if (row < size) fields = fields_of<Record>(record(row));
    FLES_UNROLL
    for (int field = 0; field < kFields<Record>; ++field) memory[field * stride + row] = fields[field];
  }
  return {memory.data(), stride, size};
}

/// Writes a pack's records to `out`, from `pack.first` on.
template <class L, template <class> class Record>
FLES_INLINE void store_records(const Record<typename L::Real>& record, Pack pack, Record<float>* out) {
  std::array<Record<float>, L::kWidth> records;
  L::split(record, records);
  for (int lane = 0; lane < pack.count; ++lane) out[pack.first + lane] = records[lane];
}

}  // namespace fles
