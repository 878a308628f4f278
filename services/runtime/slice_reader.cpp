#include "services/runtime/slice_reader.hpp"

#include <algorithm>
#include <vector>

namespace fles::farm {

SliceReader::SliceReader(io::Stream& stream, const scheduler::Plan& plan, std::uint64_t rows)
    : stream_(stream), plan_(plan), rows_(std::max<std::uint64_t>(rows, 1)), slicer_(plan) {}

std::optional<SliceInput> SliceReader::next() {
  std::optional<scheduler::Slice> slice;
  while (!(slice = slicer_.cut(rows_))) {
    if (slicer_.exhausted()) return std::nullopt;
    read_piece();
  }
  const TimeRange range{slice->core.begin_ns - plan_.halo_ns(), slice->core.end_ns + plan_.halo_ns()};
  SliceInput input{slice->core};
  const auto owner = std::make_shared<std::vector<std::shared_ptr<const io::Piece>>>(pieces_.begin(), pieces_.end());
  for (const std::shared_ptr<const io::Piece>& piece : pieces_) piece->add_components(range, input);
  // An empty one says that the slice is of digis, whatever else it has.
  if (plan_.digi_halo_ns > 0) input.digis.emplace_back();
  input.owner = owner;
  input.losses = std::move(slice->losses);
  while (!pieces_.empty() && pieces_.front()->times().end_ns <= slice->core.end_ns - plan_.halo_ns())
    pieces_.pop_front();
  return input;
}

void SliceReader::read_piece() {
  // A batch that spans two pieces of hits costs a copy, and a slice holds on to all of its last piece.
  constexpr std::uint64_t kLeastRows = 1 << 14;
  constexpr std::uint64_t kMostRows = 1 << 20;
  const std::shared_ptr<const io::Piece> piece =
      stream_.read(scheduler::kEndOfTime, std::clamp(rows_ / 2, kLeastRows, kMostRows));
  if (piece->rows() > 0) pieces_.push_back(piece);
  const std::vector<Loss> losses = stream_.take_losses();
  losses_.add(losses);
  if (copy_ != nullptr) copy_->insert(copy_->end(), losses.begin(), losses.end());
  scheduler::Announcement announcement{slicer_.announced_until_ns(0), stream_.complete_until_ns()};
  if (announcement.complete_until_ns <= announcement.since_ns) return;
  const auto is_announced = [&](const auto& old) { return old->times().end_ns <= announcement.since_ns; };
  for (auto each = std::ranges::partition_point(pieces_, is_announced); each != pieces_.end(); ++each) {
    (*each)->count_windows({announcement.since_ns, announcement.complete_until_ns}, plan_.grid,
                           [&](std::int64_t ns, std::uint64_t rows) {
                             announcement.counts.push_back({plan_.grid.window_at(ns), rows});
                           });
  }
  losses_.fill(announcement);
  losses_.forget_until(announcement.complete_until_ns);
  slicer_.announce(0, announcement);
}

}  // namespace fles::farm
