#include "tests/reco/checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <unordered_map>

namespace fles::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

std::string describe(const Tracks& tracks, const Track& track) {
  return (testing::Message() << "track " << track.index << " of window " << track.window << " (q/p " << track.first.qp
                             << ", chi2 " << track.chi2 << ", hits " << testing::PrintToString(ids_of(tracks, track))
                             << ")")
      .GetString();
}

AssertionResult is_sound(const TrackState& state) {
  constexpr double kRounding = 1e-4;
  for (const float value : {state.z, state.x, state.y, state.tx, state.ty, state.qp}) {
    if (!std::isfinite(value)) return AssertionFailure() << "a parameter is " << value;
  }
  if (!(state.time_fraction >= 0 && state.time_fraction < 1)) {
    return AssertionFailure() << "the time's fraction is " << state.time_fraction;
  }
  const auto covariance = [&](int a, int b) -> double {
    return state.covariance(static_cast<Parameter>(a), static_cast<Parameter>(b));
  };
  for (int a = 0; a < kParameters; ++a) {
    if (!(std::isfinite(covariance(a, a)) && covariance(a, a) > 0)) {
      return AssertionFailure() << "variance " << a << " is " << covariance(a, a);
    }
    for (int b = 0; b < a; ++b) {
      const double correlation = covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
      if (!(std::abs(correlation) <= 1 + kRounding)) {
        return AssertionFailure() << "the correlation of " << a << " and " << b << " is " << correlation;
      }
    }
  }
  return AssertionSuccess();
}

}  // namespace

IdList ids_of(const Tracks& tracks, const Track& track) {
  const auto ids = tracks.hits_of(track);
  return {ids.begin(), ids.end()};
}

std::map<IdList, Track> by_hits(const Tracks& tracks) {
  std::map<IdList, Track> found;
  for (const Track& track : tracks.tracks) {
    Track& entry = found[ids_of(tracks, track)] = track;
    entry.window = 0;
    entry.first_hit = entry.index = 0;
  }
  return found;
}

AssertionResult same_bytes(const Tracks& a, const Tracks& b) {
  for (std::size_t i = 0; i < std::min(a.tracks.size(), b.tracks.size()); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal values are not enough.
    if (std::memcmp(&a.tracks[i], &b.tracks[i], sizeof(Track)) != 0) {
      return AssertionFailure() << describe(a, a.tracks[i]) << " differs from " << describe(b, b.tracks[i]);
    }
  }
  if (a.tracks.size() != b.tracks.size()) {
    return AssertionFailure() << a.tracks.size() << " tracks against " << b.tracks.size();
  }
  if (a.hit_ids != b.hit_ids) return AssertionFailure() << "the hit ids differ";
  if (a.flagged != b.flagged) return AssertionFailure() << "the flagged windows differ";
  return a == b ? AssertionSuccess() : AssertionFailure() << "the counts of windows and hits differ";
}

AssertionResult fits_are_sound(const Tracks& tracks) {
  for (const Track& track : tracks.tracks) {
    if (!(std::isfinite(track.chi2) && track.chi2 >= 0 && track.ndf > 0)) {
      return AssertionFailure() << describe(tracks, track) << " has a bad chi2, or ndf " << track.ndf;
    }
    for (const TrackState& state : {track.first, track.last}) {
      AssertionResult result = is_sound(state);
      if (!result) return result << " at z = " << state.z << " of " << describe(tracks, track);
    }
  }
  return AssertionSuccess();
}

AssertionResult lists_are_sound(const Tracks& tracks, const Hits& hits) {
  std::unordered_map<std::uint64_t, std::size_t> row_of(hits.size());
  for (std::size_t row = 0; row < hits.size(); ++row) row_of[hits.id[row]] = row;

  std::set<IdList> seen;
  const Track* previous = nullptr;
  for (const Track& track : tracks.tracks) {
    const auto fault = [&](const char* cause) { return AssertionFailure() << describe(tracks, track) << cause; };
    const bool same_window = previous != nullptr && previous->window == track.window;
    if (track.index != (same_window ? previous->index + 1 : 0) ||
        (previous != nullptr && previous->window > track.window)) {
      return fault(" is out of order");
    }
    previous = &track;
    if (!seen.insert(ids_of(tracks, track)).second) return fault(" appears twice");

    std::set<int> stations;
    std::vector<float> z;
    for (const std::uint64_t id : tracks.hits_of(track)) {
      if (!row_of.contains(id)) return fault(" has an unknown hit");
      stations.insert(hits.station[row_of[id]]);
      z.push_back(hits.z[row_of[id]]);
    }
    if (stations.size() < 3) return fault(" is too short");
    if (std::ranges::adjacent_find(z, std::greater_equal{}) != z.end()) return fault(" does not advance in z");
    if (track.first.z != z.front() || track.last.z != z.back()) return fault(" has a state away from its end");
  }
  return AssertionSuccess();
}

}  // namespace fles::test
