#include "reco/data/quality.hpp"

#include <algorithm>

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

Quality& Quality::operator+=(const Quality& other) {
  add_to(hits_by_station, other.hits_by_station);
  add_to(masses, other.masses);
  add_to(collision_hits, other.collision_hits);
  for (Histogram Quality::*member : {&Quality::track_chi2_per_ndf, &Quality::tracks_per_event, &Quality::vertex_x,
                                     &Quality::vertex_y, &Quality::vertex_z}) {
    add_to(this->*member, other.*member);
  }
  return *this;
}

}  // namespace fles
