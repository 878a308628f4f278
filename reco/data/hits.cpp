#include "reco/data/hits.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <vector>

namespace fles {

void Hits::push_back(const Hit& hit) {
  sensor.resize(size(), kNoSensor);
  sensor.push_back(hit.sensor);
  id.push_back(hit.id);
  station.push_back(hit.station);
  x.push_back(hit.x);
  y.push_back(hit.y);
  z.push_back(hit.z);
  time_ns.push_back(hit.time.ns);
  time_fraction.push_back(hit.time.fraction);
  dx.push_back(hit.dx);
  dy.push_back(hit.dy);
  dxy.push_back(hit.dxy);
  dt.push_back(hit.dt);
  front.push_back(hit.front);
  back.push_back(hit.back);
  deposit.push_back(hit.deposit);
}

void Hits::append(const Hits& other, std::size_t begin, std::size_t end) {
  const std::size_t old_size = size();
  resize(old_size + end - begin);
  for_each_column(
      [&](auto& to, const auto& from) {
        if (!from.empty()) std::copy(from.data() + begin, from.data() + end, to.data() + old_size);
      },
      *this, other);
}

void Hits::resize(std::size_t rows) {
  sensor.resize(rows, kNoSensor);
  deposit.resize(rows, 0);
  for_each_column([rows](auto& column) { column.resize(rows); }, *this);
}

void check_columns(const Hits& hits) {
  Hits::for_each_column(
      [&](const auto& column) {
        if (column.empty() && static_cast<const void*>(&column) == &hits.sensor) return;
        if (column.size() != hits.size()) throw std::invalid_argument("the columns of the hits differ in length");
      },
      hits);
}

bool is_time_ordered(const Hits& hits) { return std::is_sorted(hits.time_ns.begin(), hits.time_ns.end()); }

Hits sorted_by_time(const Hits& hits) {
  struct Key {
    Time time;
    std::uint64_t id;
    std::size_t row;
  };
  std::vector<Key> keys(hits.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    keys[row] = {{hits.time_ns[row], hits.time_fraction[row]}, hits.id[row], row};
  }
  std::sort(keys.begin(), keys.end(), [](const Key& a, const Key& b) {
    return std::tie(a.time.ns, a.time.fraction, a.id) < std::tie(b.time.ns, b.time.fraction, b.id);
  });
  Hits sorted;
  sorted.resize(hits.size());
  Hits::for_each_column(
      [&](auto& to, const auto& from) {
        if (from.empty()) return;
        std::transform(keys.begin(), keys.end(), to.begin(), [&](const Key& key) { return from[key.row]; });
      },
      sorted, hits);
  return sorted;
}

}  // namespace fles
