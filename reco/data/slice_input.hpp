#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/input_events.hpp"
#include "reco/data/losses.hpp"
#include "reco/data/time.hpp"

namespace fles {

/// The raw words that one link of the STS sent in one epoch of 3200 ns. split_into_epochs() finds them in a microslice.
struct EpochWords {
  std::int64_t time_ns;    ///< The start of the epoch.
  const std::byte* words;  ///< They have 32 bits, and need no alignment.
  std::uint32_t count;
  std::uint16_t eq_id;
};

/// Rows of digis that lie elsewhere. The members are those of Digis.
struct DigisView {
  std::span<const std::int64_t> time_ns;
  std::span<const std::uint32_t> address, channel;
  std::span<const std::uint16_t> charge;

  [[nodiscard]] std::size_t size() const { return time_ns.size(); }
};

/// Rows of hits that lie elsewhere. The members are those of Hits, and `sensor` may be empty.
struct HitsView {
  std::span<const std::uint64_t> id;
  std::span<const std::uint8_t> station;
  std::span<const float> x, y, z;
  std::span<const std::int64_t> time_ns;
  std::span<const float> time_fraction;
  std::span<const float> dx, dy, dxy, dt;
  std::span<const std::int64_t> front, back;
  std::span<const float> deposit;
  std::span<const std::int32_t> sensor;

  [[nodiscard]] std::size_t size() const { return time_ns.size(); }

  [[nodiscard]] Hit operator[](std::size_t i) const {
    return {id[i],  station[i], x[i],     y[i],    z[i],       {time_ns[i], time_fraction[i]},        dx[i], dy[i],
            dxy[i], dt[i],      front[i], back[i], deposit[i], sensor.empty() ? kNoSensor : sensor[i]};
  }
};

[[nodiscard]] inline DigisView view_of(const Digis& digis) {
  return {digis.time_ns, digis.address, digis.channel, digis.charge};
}

[[nodiscard]] inline HitsView view_of(const Hits& hits) {
  HitsView view;
  Hits::for_each_column([](auto& to, const auto& from) { to = from; }, view, hits);
  return view;
}

inline constexpr std::size_t kBytesPerWord = 4;
inline constexpr std::size_t kBytesPerDigi = 18;
inline constexpr std::size_t kBytesPerHit = 73;

template <class View>
using TableOf = std::conditional_t<std::is_same_v<View, HitsView>, Hits, Digis>;

/// Whether all columns have one length, but for a `sensor` that is empty.
template <class View>
[[nodiscard]] bool has_whole_rows(const View& view) {
  bool whole = true;
  TableOf<View>::for_each_column(
      [&]<class Span>(const Span& column) {
        whole &= column.size() == view.size() || (std::is_same_v<Span, decltype(HitsView::sensor)> && column.empty());
      },
      view);
  return whole;
}

/// The rows of a view in order of time that lie in `range`.
template <class View>
[[nodiscard]] View within(View view, TimeRange range) requires requires {
  view.time_ns.subspan(0);
}
{
  const auto begin = std::ranges::lower_bound(view.time_ns, range.begin_ns);
  const auto first = static_cast<std::size_t>(begin - view.time_ns.begin());
  const auto count = static_cast<std::size_t>(std::lower_bound(begin, view.time_ns.end(), range.end_ns) - begin);
  TableOf<View>::for_each_column([&](auto& column) { column = column.empty() ? column : column.subspan(first, count); },
                                 view);
  return view;
}

/// A time slice as a list of components. Each is in order of time by itself, and they need not be merged. Together
/// they hold all data within Pipeline::halo_ns() of the core, and they may hold more.
struct SliceInput {
  TimeRange core{};  ///< A whole number of windows.
  std::vector<std::span<const EpochWords>> raw{};
  std::vector<DigisView> digis{};
  /// Beside raw words or digis, as a rule those of the detectors behind the tracker.
  std::vector<HitsView> hits{};
  std::shared_ptr<const void> owner{};  ///< If set, the pipeline holds it for as long as it reads the components.

  /// What the input lacks. Windows in time that is skipped only serve as the halo of others.
  std::vector<Loss> losses{};
  InputEvents input_events{};  ///< Of the core and its halo, if the hits came without times.

  /// The words, digis and hits in the core. A word counts at the start of its epoch.
  [[nodiscard]] std::uint64_t rows() const { return rows(core); }
  /// Those of them that lie in `range`.
  [[nodiscard]] std::uint64_t rows(TimeRange range) const {
    range = {std::max(range.begin_ns, core.begin_ns), std::min(range.end_ns, core.end_ns)};
    std::uint64_t count = 0;
    for (const std::span<const EpochWords> epochs : raw) {
      auto epoch = std::ranges::lower_bound(epochs, range.begin_ns, {}, &EpochWords::time_ns);
      for (; epoch != epochs.end() && epoch->time_ns < range.end_ns; ++epoch) count += epoch->count;
    }
    for (const DigisView& part : digis) count += within(part, range).size();
    for (const HitsView& part : hits) count += within(part, range).size();
    return count;
  }
};

/// Appends the rows of a view.
template <class View>
void append_rows(TableOf<View>& table, const View& view) {
  const std::size_t first = table.size();
  table.resize(first + view.size());
  TableOf<View>::for_each_column([first](auto& to, const auto& from) { std::ranges::copy(from, to.data() + first); },
                                 table, view);
}

}  // namespace fles
