#include "services/replay/span_reader.hpp"

#include <algorithm>

namespace fles::farm {

SpanReader::SpanReader(const RecordedJob& job, const Pipeline& pipeline, std::uint64_t rows)
    : grid_(job.form.widened(window_grid(job.setup, job.settings))),
      has_digis_(job.form.digi_halo_ns.has_value()),
      stream_(open_input(job.input, job.setup, {.threads = pipeline.threads()})),
      reader_(stream_,
              {.grid = grid_,
               .digi_halo_ns = job.form.digi_halo_ns.value_or(0),
               .borders_ns = io::borders_of(job.form.conditions)},
              rows),
      slice_(reader_.next()) {}

bool SpanReader::read(TimeRange span, const std::function<void(std::int64_t, SliceInput)>& take) {
  for (std::int64_t ns = span.begin_ns; ns < span.end_ns;) {
    while (slice_ && slice_->core.end_ns <= ns) slice_ = reader_.next();
    if (!slice_) return false;
    const TimeRange time{ns, std::min(span.end_ns, slice_->core.end_ns)};
    take(ns, piece_of(*slice_, time));
    ns = time.end_ns;
  }
  return true;
}

SliceInput SpanReader::piece_of(const SliceInput& slice, TimeRange time) const {
  SliceInput piece = slice;
  piece.core = {std::max(time.begin_ns, slice.core.begin_ns), time.end_ns};
  // It lies in the empty time ahead of the slice.
  if (piece.core.begin_ns >= piece.core.end_ns) {
    piece = {.core = grid_.core(grid_.window_at(time.end_ns - 1))};
    if (has_digis_) piece.digis.emplace_back();
  }
  piece.input_events = stream_.input_events(grid_.with_halo(piece.core));
  piece.losses.clear();
  // Counts lie wherever the reader happened to be, so they cannot be divided among slices. The run has their sums.
  for (const Loss& loss : slice.losses) {
    if (const auto own = loss.within(time); own && loss.effect != Loss::Effect::kCount) piece.losses.push_back(*own);
  }
  return piece;
}

}  // namespace fles::farm
