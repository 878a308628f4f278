#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"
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
};

[[nodiscard]] inline DigisView view_of(const Digis& digis) {
  return {digis.time_ns, digis.address, digis.channel, digis.charge};
}

[[nodiscard]] inline HitsView view_of(const Hits& hits) {
  HitsView view;
  Hits::for_each_column([](auto& to, const auto& from) { to = from; }, view, hits);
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
};

}  // namespace fles
