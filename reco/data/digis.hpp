#pragma once

#include <cstddef>
#include <cstdint>

#include "reco/data/column.hpp"

namespace fles {

/// One channel's signal.
struct Digi {
  std::int64_t time_ns = 0;   ///< By its module's clock. A pixel has the start of its frame.
  std::uint32_t address = 0;  ///< Of its module.
  /// A front strip from 0 to 1023, or a back strip from 1024 to 2047. A pixel's is `row * columns + column`.
  std::uint32_t channel = 0;
  std::uint16_t charge = 0;  ///< In counts, from 1.

  friend auto operator<=>(const Digi&, const Digi&) = default;
};

/// Digis as columns of equal length.
struct Digis {
  Column<std::int64_t> time_ns;
  Column<std::uint32_t> address, channel;
  Column<std::uint16_t> charge;

  /// Calls `visit(column...)` with each column of all `tables`, in the order of declaration.
  template <class Visit, class... Tables>
  static void for_each_column(Visit&& visit, Tables&... tables) {
    visit(tables.time_ns...);
    visit(tables.address...);
    visit(tables.channel...);
    visit(tables.charge...);
  }

  [[nodiscard]] std::size_t size() const { return time_ns.size(); }
  [[nodiscard]] bool empty() const { return time_ns.empty(); }
  [[nodiscard]] Digi operator[](std::size_t row) const {
    return {time_ns[row], address[row], channel[row], charge[row]};
  }

  void push_back(const Digi& digi);
  /// Appends the rows [begin, end) of another table.
  void append(const Digis& other, std::size_t begin, std::size_t end);
  void resize(std::size_t rows);
  void clear() { resize(0); }

  friend bool operator==(const Digis&, const Digis&) = default;
};

/// What became of the digis, and of the hits, whose times lie in one range.
struct DigiCounts {
  std::uint64_t digis = 0;
  std::uint64_t unknown = 0;  ///< Of no module or channel of the setup, or without charge.
  std::uint64_t masked = 0;
  std::uint64_t hot = 0;           ///< In a cluster that does not end in time, as on hot channels.
  std::uint64_t hits_dropped = 0;  ///< Crossings beyond the budget of a cluster, or of a bin of ids.
  std::uint64_t repeated = 0;      ///< With the channel and the time of another. The one with most charge is kept.
  // Raw words that are not among `digis`. They count at the time that they state.
  std::uint64_t unconnected = 0;  ///< On an e-link that the mapping lacks.
  std::uint64_t suppressed = 0;   ///< On a channel that the mapping masks, or below its least ADC value.
  /// Those among `digis` whose channel says that it missed a signal before.
  std::uint64_t after_missed_event = 0;

  DigiCounts& operator+=(const DigiCounts& other);
  friend bool operator==(const DigiCounts&, const DigiCounts&) = default;
};

/// The digis in order of time, then of address, channel and charge.
[[nodiscard]] Digis sorted_by_time(const Digis& digis);

}  // namespace fles
