#include "reco/data/quality.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reco/menu.hpp"

namespace fles {
namespace {

void add_to(std::uint64_t& total, std::uint64_t part) { total += part; }
void add_to(Histogram& total, const Histogram& part);

template <class T>
void add_to(std::vector<T>& total, const std::vector<T>& part) {
  total.resize(std::max(total.size(), part.size()));
  for (std::size_t i = 0; i < part.size(); ++i) add_to(total[i], part[i]);
}

void add_to(Histogram& total, const Histogram& part) {
  add_to(total.counts, part.counts);
  total.sum += part.sum;
  total.sum_of_squares += part.sum_of_squares;
}

}  // namespace

MassWindow mass_window(const Channel& channel) {
  MassWindow window{0, std::numeric_limits<double>::infinity()};
  for (const std::vector<Cut>* cuts : {&channel.cuts, &channel.final_cuts}) {
    for (const Cut& cut : *cuts) {
      if (cut.variable == "mass")
        window = {std::max<double>(window.least, cut.min), std::min<double>(window.most, cut.max)};
    }
  }
  return window;
}

std::vector<double> mass_bounds(MassWindow window) {
  std::vector<double> bounds;
  for (std::size_t bin = 0; bin <= kMassBins; ++bin) {
    bounds.push_back(std::lerp(window.least, window.most, static_cast<double>(bin) / kMassBins));
  }
  return bounds;
}

Quality& Quality::operator+=(const Quality& other) {
  add_to(hits_by_station, other.hits_by_station);
  add_to(masses, other.masses);
  add_to(user, other.user);
  add_to(collision_hits, other.collision_hits);
  add_to(long_tracks, other.long_tracks);
  for (Histogram Quality::*member : {&Quality::track_chi2_per_ndf, &Quality::tracks_per_event, &Quality::vertex_x,
                                     &Quality::vertex_y, &Quality::vertex_z}) {
    add_to(this->*member, other.*member);
  }
  return *this;
}

}  // namespace fles
