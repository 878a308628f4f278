#pragma once

#include <algorithm>
#include <cstdint>

#include "io/slices/slice_file.hpp"

namespace fles::io {

/// As MergingHitWriter. Equal digis stay as many as any one list has.
class MergingDigiWriter : private SliceWriter<Digis> {
 public:
  using SliceWriter::publish;
  using SliceWriter::set_threads;
  using SliceWriter::SliceWriter;

  void append(const Digis& digis, std::int64_t complete_until_ns) {
    Digis merged;
    std::size_t next = 0;
    std::size_t row = 0;
    for (; row < digis.size() && next < held_.size(); ++row) {
      for (; next < held_.size() && held_[next] < digis[row]; ++next) merged.push_back(held_[next]);
      if (next < held_.size() && held_[next] == digis[row]) ++next;
      merged.push_back(digis[row]);
    }
    merged.append(held_, next, held_.size());
    const std::size_t merged_complete = first_row_from(merged, complete_until_ns);
    const std::size_t complete = std::max(row, first_row_from(digis, complete_until_ns));
    SliceWriter::append(merged, 0, merged_complete);
    SliceWriter::append(digis, row, complete);
    held_.clear();
    held_.append(merged, merged_complete, merged.size());
    held_.append(digis, complete, digis.size());
  }

  void sync() {
    SliceWriter::append(held_);
    SliceWriter::sync();
  }

 private:
  Digis held_;
};

}  // namespace fles::io
