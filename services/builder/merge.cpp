#include "services/builder/merge.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "proto/frames.hpp"

namespace fles::farm {
namespace {

/// Walks through one source's times and notes where each row belongs. The other columns follow a microslice at a
/// time, in loops without a branch.
template <class Table>
class Cursor {
 public:
  explicit Cursor(const Microslices& microslices) : left_(microslices) { open_microslice(); }

  [[nodiscard]] bool done() const { return left_.empty(); }
  [[nodiscard]] std::int64_t time() const { return proto::load<std::int64_t>(times_, row_); }

  /// Places the coming rows up to `last_ns`, at least one, from row `place` of `merged` on. Returns the next place.
  std::size_t take_until(std::int64_t last_ns, std::size_t place, Table& merged) {
    std::size_t row = row_;
    do {
      places_[row++] = place++;
    } while (row < places_.size() && proto::load<std::int64_t>(times_, row) <= last_ns);
    row_ = row;
    if (row == places_.size()) {
      scatter(merged);
      left_ = left_.subspan(1);
      open_microslice();
    }
    return place;
  }

 private:
  void open_microslice() {
    while (!done() && proto::Columns<Table>::rows(left_.front()) == 0) left_ = left_.subspan(1);
    if (done()) return;
    times_ = proto::Columns<Table>::times(left_.front());
    places_.resize(proto::Columns<Table>::rows(left_.front()));
    row_ = 0;
  }

  void scatter(Table& merged) const {
    const std::span<const std::size_t> places(places_);
    const bool in_one_piece = places.back() - places.front() + 1 == places.size();
    std::size_t next = 0;
    Table::for_each_column(
        [&]<class T>(Column<T>& column) {
          if (next == left_.front().size()) return;
          const proto::Bytes from = left_.front()[next++];
          T* const to = column.data();
          if (in_one_piece) {
            std::memcpy(to + places.front(), from.data(), from.size());
            return;
          }
          for (std::size_t row = 0; row < places.size(); ++row) to[places[row]] = proto::load<T>(from, row);
        },
        merged);
  }

  std::span<const proto::Frames> left_;
  proto::Bytes times_;
  Column<std::size_t> places_;
  std::size_t row_ = 0;
};

}  // namespace

template <class Table>
Table merge_by_time(std::span<const Microslices> sources, Table merged) {
  std::size_t rows = 0;
  std::vector<Cursor<Table>> cursors;
  for (const Microslices& source : sources) {
    for (const proto::Frames& microslice : source) rows += proto::Columns<Table>::rows(microslice);
    if (cursors.emplace_back(source).done()) cursors.pop_back();
  }
  proto::Columns<Table>::make_room(merged, rows);
  for (std::size_t place = 0; !cursors.empty();) {
    const auto first = std::ranges::min_element(cursors, {}, &Cursor<Table>::time);
    std::int64_t second_ns = std::numeric_limits<std::int64_t>::max();
    for (const Cursor<Table>& other : cursors) {
      if (&other != &*first) second_ns = std::min(second_ns, other.time());
    }
    place = first->take_until(second_ns, place, merged);
    if (first->done()) cursors.erase(first);
  }
  return merged;
}

template Hits merge_by_time(std::span<const Microslices> sources, Hits merged);
template Digis merge_by_time(std::span<const Microslices> sources, Digis merged);

}  // namespace fles::farm
