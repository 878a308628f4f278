#include "io/hits/event_packer.hpp"

#include <algorithm>
#include <cmath>

#include "reco/data/units.hpp"
#include "reco/detector/layout.hpp"
#include "reco/reconstructor.hpp"

namespace fles::io {
namespace {

/// That is at least one and a half margins, and a margin is as long as a track can last.
constexpr std::int64_t kEventsPerWindow = 8;

/// All stations get the same error. Were it much smaller, slow particles would seem to come too early.
float time_error(const Setup& setup) {
  return static_cast<float>(std::ranges::min(setup.stations, {}, &Station::largest_dt).largest_dt());
}

}  // namespace

EventPacker::EventPacker(const Setup& setup)
    : events_{.slot_ns = window_grid(setup).length_ns / kEventsPerWindow},
      target_(flight_origin_of(setup)),
      dt_(time_error(setup)) {}

std::int64_t EventPacker::index_of(std::uint64_t number) {
  std::vector<std::uint64_t>& numbers = events_.numbers;
  if (in_order()) {
    if (numbers.empty() || number > numbers.back()) numbers.push_back(number);
    if (number == numbers.back()) return std::ssize(numbers) - 1;
    for (const std::uint64_t earlier : numbers) indices_.emplace(earlier, std::ssize(indices_));
  }
  const auto [entry, is_new] = indices_.try_emplace(number, std::ssize(numbers));
  if (is_new) numbers.push_back(number);
  return entry->second;
}

void EventPacker::place(Hit& hit, std::int64_t index) const {
  const double x = hit.x - target_[0];
  const double y = hit.y - target_[1];
  const double z = hit.z - target_[2];
  // The finder expects the time of flight. The bound is only met by a hit far outside its station, or a NaN.
  const double flight =
      std::min(static_cast<double>(events_.slot_ns) / 4, std::sqrt(x * x + y * y + z * z) / kLightSpeed);
  const auto rounded = static_cast<float>(flight);
  const auto whole = static_cast<std::int64_t>(rounded);
  hit.time = {index * events_.slot_ns + events_.slot_ns / 2 + whole, rounded - static_cast<float>(whole)};
  hit.dt = dt_;
  InputEvents::toggle_cluster_mark(hit, index);
}

void EventPacker::renumber() {
  if (in_order()) return;
  std::ranges::sort(events_.numbers);
  new_index_.resize(events_.numbers.size());
  std::int64_t next = 0;
  for (const std::uint64_t number : events_.numbers) new_index_[indices_.at(number)] = next++;
  indices_.clear();
}

void EventPacker::move_to_new_index(Hit& hit) const {
  if (new_index_.empty()) return;
  const std::int64_t index = events_.index_at(hit.time.ns);
  InputEvents::toggle_cluster_mark(hit, index);
  InputEvents::toggle_cluster_mark(hit, new_index_[index]);
  hit.time.ns += (new_index_[index] - index) * events_.slot_ns;
}

}  // namespace fles::io
