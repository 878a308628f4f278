#include "io/slices/feed.hpp"

#include <algorithm>
#include <utility>

#include "io/slices/epochs.hpp"
#include "io/slices/loss_text.hpp"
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
    piece_.clear();
    end_early(std::max(source_->complete_until_ns(), source_until_ns_), error.what());
  }
  begun_ |= state == SourceState::kMore;
  note_losses();
  limit_length();
  if (!fault_.empty()) state = SourceState::kEnded;
  if (!piece_.empty()) source_until_ns_ = piece_.time_ns.back();

  source_until_ns_ =
      state == SourceState::kEnded ? kEnd : std::clamp(source_->complete_until_ns(), source_until_ns_, kMaxTimeNs);
  if constexpr (!std::is_same_v<Table, Epochs>) keep_share(piece_, stations_);
}

template <class Table>
void Feed<Table>::end_early(std::int64_t ns, std::string fault) {
  fault_ = std::move(fault);
  if (ns < kMaxTimeNs) new_losses_.push_back({{ns, kMaxTimeNs}, Loss::Effect::kNotOffered, kNoInput});
}

template <class Table>
void Feed<Table>::note_losses() {
  for (const Loss& loss : source_->take_lost_time()) {
    if (const std::optional<Loss> part = loss.within({source_until_ns_, kEnd})) new_losses_.push_back(*part);
  }
  for (const auto& [name, count] : source_->losses()) {
    const std::uint64_t rise = count - std::exchange(counts_[name], count);
    if (rise > 0)
      new_losses_.push_back({{source_until_ns_, source_until_ns_ + 1}, Loss::Effect::kCount, name, kNoLink, rise});
  }
}

template <class Table>
void Feed<Table>::limit_length() {
  // So few rows far ahead of the others have a wrong time.
  constexpr std::uint64_t kMostStrayRows = 64;
  const std::span<const std::int64_t> times = piece_.time_ns;
  if (rows_ == 0 && !times.empty()) first_ns_ = times.front();
  for (std::size_t row = 0;;) {
    const auto end =
        static_cast<std::size_t>(std::ranges::lower_bound(times, first_ns_ + kLongestRunNs) - times.begin());
    rows_ += end - row;
    row = end;
    if (end == times.size()) return;
    if (rows_ > kMostStrayRows) {
      end_early((end > 0 ? times[end - 1] : source_until_ns_) + 1,
                "the input has data at " + std::to_string(first_ns_) + " ns and at " + std::to_string(times[end]) +
                    " ns, but a run may last only 30 days, within which ids are unique");
      Table earlier;
      earlier.append(piece_, 0, end);
      piece_ = std::move(earlier);
      return;
    }
    first_ns_ = times[end];
    rows_ = 0;
  }
}

template class Feed<Hits>;
template class Feed<Digis>;
template class Feed<Epochs>;

TextHits::TextHits(const std::filesystem::path& path, const Setup& setup, Ordering ordering, StationMask stations)
    : stream_(path, setup, ordering, stations) {
  for (Loss& loss : read_losses_of(path)) {
    if (loss.effect == Loss::Effect::kCount) {
      counts_[loss.reason] += loss.amount;
    } else {
      lost_time_.push_back(std::move(loss));
    }
  }
  std::ranges::sort(lost_time_, std::greater{}, [](const Loss& loss) { return loss.time.begin_ns; });
}

std::vector<Loss> TextHits::take_lost_time() {
  std::vector<Loss> due;
  for (; !lost_time_.empty() && lost_time_.back().time.begin_ns <= latest_ns_; lost_time_.pop_back())
    due.push_back(lost_time_.back());
  return due;
}

SourceState TextHits::read(Hits& hits) {
  constexpr std::size_t kRowsInTheCache = 2048;
  if (stream_.read_before(Feed<Hits>::kEnd, hits, kRowsInTheCache) == 0) {
    latest_ns_ = kMaxTimeNs;
    return State::kEnded;
  }
  latest_ns_ = hits.time_ns.back();
  return State::kMore;
}

}  // namespace fles::io
