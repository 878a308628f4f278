#include "reco/exec/hit_store.hpp"

#include <algorithm>

#include "reco/math/columns.hpp"

namespace fles {
namespace {

/// An odd number of cache lines, so that the same rows of the columns do not compete for one set of the cache.
std::size_t column_bytes(int count, std::size_t value_bytes) {
  constexpr std::size_t kLine = 64;
  return (((count + kMostLanes) * value_bytes / kLine + 1) | 1U) * kLine;
}

std::size_t block_bytes(int count) {
  std::size_t bytes = 0;
  const WritableHitColumns columns{};
  Hits::for_each_column([&](const auto* column) { bytes += column_bytes(count, sizeof *column); }, columns);
  return bytes;
}

WritableHitColumns columns_in(std::byte* block, int count) {
  WritableHitColumns columns{};
  Hits::for_each_column(
      [&]<class T>(T*& column) {
        column = reinterpret_cast<T*>(std::exchange(block, block + column_bytes(count, sizeof(T))));
      },
      columns);
  return columns;
}

}  // namespace

WritableHitColumns HitStore::reserve(int count) {
  return reserved_ = columns_in(block_.reserve_device(block_bytes(count)), count);
}

ResidentHits HitStore::upload(std::span<const HitsView> parts) {
  int count = 0;
  for (const HitsView& part : parts) count += static_cast<int>(part.size());
  if (parts.size() == 1 && executor_.shares_host_memory()) {
    ResidentHits hits{{}, count};
    Hits::for_each_column([](auto& to, const auto& from) { to = from.empty() ? nullptr : from.data(); }, hits.columns,
                          parts[0]);
    return hits;
  }
  WritableHitColumns rest = columns_in(block_.reserve_host(block_bytes(count)), count);
  for (const HitsView& part : parts) {
    if (part.sensor.empty()) std::fill_n(rest.sensor, part.size(), kNoSensor);
    Hits::for_each_column(
        [&](auto& to, const auto& from) {
          std::ranges::copy(from, to);
          to += part.size();
        },
        rest, part);
  }
  return as_resident(columns_in(block_.upload(block_bytes(count)), count), count);
}

void HitStore::append_to(Hits& hits, int count) {
  Hits::for_each_column(
      [&]<class T>(Column<T>& to, const T* from) {
        downloads_.append(Table<T>{from, count}, to);
      },
      hits, reserved_);
  downloads_.finish();
}

}  // namespace fles
