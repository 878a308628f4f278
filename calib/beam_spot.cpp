#include "calib/beam_spot.hpp"

#include "calib/median.hpp"

namespace fles::calib {

void VertexList::add(const Events& found) {
  constexpr std::size_t kMostVertices = 100'000;
  for (const Event& event : found.events) {
    if (events.size() < kMostVertices) events.push_back(event);
  }
}

BeamSpot VertexList::beam_spot() const {
  std::vector<Event> best = events;
  std::ranges::stable_sort(best, std::greater(), &Event::primaries);
  best.resize(best.size() / 3);
  BeamSpot spot{best.size()};
  for (const auto& [axis, place, cell] : {std::tuple{0, &Event::x, 0}, {1, &Event::y, 2}, {2, &Event::z, 5}}) {
    std::vector<double> places, variances;
    for (const Event& event : best) {
      places.push_back(event.*place);
      variances.push_back(event.covariances.at(cell));
    }
    spot.centre.at(axis) = median_of(places);
    spot.error.at(axis) = 1.25 * spread_of(places) / std::sqrt(std::max<std::size_t>(best.size(), 1));
    spot.width.at(axis) = std::sqrt(std::max(std::pow(spread_of(places), 2) - median_of(variances), 0.0));
  }
  return spot;
}

}  // namespace fles::calib
