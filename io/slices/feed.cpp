#include "io/slices/feed.hpp"

#include <algorithm>
#include <utility>

#include "io/slices/epochs.hpp"
#include "io/slices/rows.hpp"

namespace fles::io {
namespace {

template <class Table>
void keep_share(Table& rows, StationMask stations) {
  if (stations == kAllStations) return;
  Column<std::uint8_t> wanted(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) wanted[row] = (stations >> station_of(rows, row)) & 1U;
  Table::for_each_column(
      [&](auto& column) {
        std::size_t kept = 0;
        for (std::size_t row = 0; row < wanted.size(); ++row) {
          column[kept] = column[row];
          kept += wanted[row];
        }
        column.resize(kept);
      },
      rows);
}

}  // namespace

template <class Table>
Feed<Table>::Feed(std::unique_ptr<Source<Table>> source, OnFault on_fault, StationMask stations)
    : source_(std::move(source)), on_fault_(on_fault), stations_(stations) {}

template <class Table>
std::size_t Feed<Table>::read_some(std::int64_t end_ns, Table& rows, std::size_t count) {
  if (used_up()) refill();
  const std::int64_t* const first = piece_.time_ns.data() + next_row_;
  const std::int64_t* const last = first + std::min(count, piece_.size() - next_row_);
  const auto taken = static_cast<std::size_t>(std::lower_bound(first, last, end_ns) - first);
  // A piece that is just what was asked for needs no copy.
  if (rows.empty() && taken == piece_.size() && taken == count) {
    std::swap(rows, piece_);
    return taken;
  }
  rows.append(piece_, next_row_, next_row_ + taken);
  next_row_ += taken;
  return taken;
}

template <class Table>
void Feed<Table>::read_before(std::int64_t end_ns, Table& rows, std::size_t count) {
  while (count > 0 && complete_until_ns() < end_ns) count -= read_some(end_ns, rows, count);
}

template <class Table>
std::optional<std::int64_t> Feed<Table>::next_time() {
  while (used_up() && source_until_ns_ != kEnd) refill();
  return used_up() ? std::nullopt : std::optional(piece_.time_ns[next_row_]);
}

template <class Table>
std::int64_t Feed<Table>::complete_until_ns() const {
  return used_up() ? source_until_ns_ : piece_.time_ns[next_row_];
}

template <class Table>
void Feed<Table>::refill() {
  if (source_until_ns_ == kEnd) return;
  piece_.clear();
  next_row_ = 0;
  SourceState state = SourceState::kEnded;
  try {
    state = source_->read(piece_);
  } catch (const FileError& error) {
    if (on_fault_ == OnFault::kThrow || !begun_) throw;
    fault_ = error.what();
    piece_.clear();
  }
  begun_ |= state == SourceState::kMore;
  if (!piece_.empty()) source_until_ns_ = piece_.time_ns.back();
  source_until_ns_ =
      state == SourceState::kEnded ? kEnd : std::clamp(source_->complete_until_ns(), source_until_ns_, kMaxTimeNs);
  if constexpr (!std::is_same_v<Table, Epochs>) keep_share(piece_, stations_);
}

template class Feed<Hits>;
template class Feed<Digis>;
template class Feed<Epochs>;

SourceState TextHits::read(Hits& hits) {
  constexpr std::size_t kRowsInTheCache = 2048;
  if (stream_.read_before(Feed<Hits>::kEnd, hits, kRowsInTheCache) == 0) return State::kEnded;
  latest_ns_ = hits.time_ns.back();
  return State::kMore;
}

}  // namespace fles::io
