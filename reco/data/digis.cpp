#include "reco/data/digis.hpp"

#include <algorithm>
#include <vector>

namespace fles {

void Digis::push_back(const Digi& digi) {
  time_ns.push_back(digi.time_ns);
  address.push_back(digi.address);
  channel.push_back(digi.channel);
  charge.push_back(digi.charge);
}

void Digis::append(const Digis& other, std::size_t begin, std::size_t end) {
  for_each_column([&](auto& to, const auto& from) { to.insert(to.end(), from.data() + begin, from.data() + end); },
                  *this, other);
}

void Digis::resize(std::size_t rows) {
  for_each_column([rows](auto& column) { column.resize(rows); }, *this);
}

Digis sorted_by_time(const Digis& digis) {
  std::vector<Digi> rows(digis.size());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = digis[row];
  std::ranges::sort(rows);
  Digis sorted;
  Digis::for_each_column([&](auto& column) { column.reserve(rows.size()); }, sorted);
  for (const Digi& digi : rows) sorted.push_back(digi);
  return sorted;
}

DigiCounts& DigiCounts::operator+=(const DigiCounts& other) {
  digis += other.digis;
  unknown += other.unknown;
  masked += other.masked;
  hot += other.hot;
  hits_dropped += other.hits_dropped;
  repeated += other.repeated;
  unconnected += other.unconnected;
  suppressed += other.suppressed;
  after_missed_event += other.after_missed_event;
  return *this;
}

}  // namespace fles
