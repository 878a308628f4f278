#pragma once

#include <cstddef>
#include <cstdint>

#include "reco/data/column.hpp"
#include "reco/data/time.hpp"

namespace fles {

/// The `front` or `back` of a hit that no strip cluster formed, such as a pixel hit.
inline constexpr std::int64_t kNoCluster = -1;
/// The `sensor` of a hit that names none.
inline constexpr std::int32_t kNoSensor = -1;

/// One measured point, in cm and ns.
struct Hit {
  std::uint64_t id = 0;      ///< The user's name for the hit; tracks refer to it.
  std::uint8_t station = 0;  ///< Index into Setup::stations, and on into the layers of Setup::downstream.
  float x = 0;
  float y = 0;
  float z = 0;  ///< The sensor's own z, which may differ a little from the station's.
  Time time{};
  float dx = 0;   ///< Standard deviation of x.
  float dy = 0;   ///< Standard deviation of y.
  float dxy = 0;  ///< Covariance of x and y.
  float dt = 0;   ///< Standard deviation of the time.
  /// The strip clusters that cross in this hit. Hits of one station that share one compete.
  std::int64_t front = kNoCluster;
  std::int64_t back = kNoCluster;
  float deposit = 0;                ///< The energy left in a strip sensor or a TRD layer; keV. Zero: unknown.
  std::int32_t sensor = kNoSensor;  ///< Its number in the setup's table of sensors.

  friend bool operator==(const Hit&, const Hit&) = default;
};

/// Hits as columns of equal length. Hit documents the fields.
struct Hits {
  Column<std::uint64_t> id;
  Column<std::uint8_t> station;
  Column<float> x, y, z;
  Column<std::int64_t> time_ns;
  Column<float> time_fraction;
  Column<float> dx, dy, dxy, dt;
  Column<std::int64_t> front, back;
  Column<float> deposit;
  Column<std::int32_t> sensor;  ///< A program that fills the columns one by one may leave it empty.

  /// Calls `visit(column...)` with each column of all `tables`, in the order of declaration.
  template <class Visit, class... Tables>
  static void for_each_column(Visit&& visit, Tables&... tables) {
    for_each_tracker_column(visit, tables...);
    visit(tables.sensor...);
  }
  /// The same for the columns that are never left empty.
  template <class Visit, class... Tables>
  static void for_each_tracker_column(Visit&& visit, Tables&... tables) {
    visit(tables.id...);
    visit(tables.station...);
    visit(tables.x...);
    visit(tables.y...);
    visit(tables.z...);
    visit(tables.time_ns...);
    visit(tables.time_fraction...);
    visit(tables.dx...);
    visit(tables.dy...);
    visit(tables.dxy...);
    visit(tables.dt...);
    visit(tables.front...);
    visit(tables.back...);
    visit(tables.deposit...);
  }

  [[nodiscard]] std::size_t size() const { return id.size(); }
  [[nodiscard]] bool empty() const { return id.empty(); }
  [[nodiscard]] Hit operator[](std::size_t row) const {
    return {.id = id[row],
            .station = station[row],
            .x = x[row],
            .y = y[row],
            .z = z[row],
            .time = {time_ns[row], time_fraction[row]},
            .dx = dx[row],
            .dy = dy[row],
            .dxy = dxy[row],
            .dt = dt[row],
            .front = front[row],
            .back = back[row],
            .deposit = deposit[row],
            .sensor = row < sensor.size() ? sensor[row] : kNoSensor};
  }

  void push_back(const Hit& hit);
  /// Appends the rows [begin, end) of another table.
  void append(const Hits& other, std::size_t begin, std::size_t end);
  void resize(std::size_t rows);
  void clear() { resize(0); }

  friend bool operator==(const Hits&, const Hits&) = default;
};

/// Throws std::invalid_argument unless all columns have the same length.
void check_columns(const Hits& hits);

/// Whether `time_ns` never falls from one row to the next.
[[nodiscard]] bool is_time_ordered(const Hits& hits);

/// The hits in order of time, then of id.
[[nodiscard]] Hits sorted_by_time(const Hits& hits);

}  // namespace fles
