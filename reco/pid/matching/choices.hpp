#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/math/lanes.hpp"
#include "reco/pid/matching/settings.hpp"

namespace fles::downstream {

/// A hit that a branch took. With those before it, it is one way for its track to cross a section.
struct Choice {
  int before;       ///< In the section; or kNone.
  int track_state;  ///< The branch on arrival at the hit's layer.
  int row;          ///< Of the hit, in the window.
  float score, chi2;
  std::uint8_t layer;  ///< In the section.
  std::uint8_t hits, holes;
  bool ends_early = false;  ///< A later layer should have a hit too.
  std::uint8_t missed = 0;  ///< The holes that count against ending here.
  int rival = kNone;        ///< The previous choice of the same track.

  [[nodiscard]] bool is_complete() const { return holes == 0 && !ends_early; }
};

/// All choices of a window's tracks in one section, and their competition for the hits.
class Choices {
 public:
  explicit Choices(const DownstreamSettings& settings) : settings_(settings) {}

  void start_window(std::size_t rows) { claims_.assign(rows, {}); }
  void start_section(std::size_t tracks, const FollowCuts& cuts);

  /// Returns its number.
  int add(int track, const Choice& choice) {
    Claim& claim = claims_[choice.row];
    claim.contested |= claim.track != kNone && claim.track != track;
    claim.track = track;
    choices_.emplace_back(choice).rival = latest_[track];
    return latest_[track] = static_cast<int>(choices_.size()) - 1;
  }
  [[nodiscard]] Choice& operator[](int choice) { return choices_[choice]; }

  /// Gives each of these tracks, which have no winner yet, its best choice. The winners are those of a greedy pass from
  /// the best value down, and of equal ones from the first track on.
  void settle(std::span<const int> tracks);
  /// Takes a track's winner back, if it has one, and frees its hits.
  void release(int track);

  /// kNone if the track has none.
  [[nodiscard]] int winner(int track) const { return winners_[track]; }
  [[nodiscard]] bool is_taken(int row) const { return claims_[row].winners > 0; }

 private:
  struct Claim {
    int track = kNone;  ///< The last that chose the hit.
    int winners = 0;
    bool contested = false;
  };
  struct Bid {
    float value;
    int track, choice;
  };

  [[nodiscard]] Bid best_bid(int track) const;
  [[nodiscard]] bool is_contested(int choice) const;
  void accept(const Bid& bid);

  DownstreamSettings settings_;
  FollowCuts cuts_;
  std::vector<Choice> choices_;
  std::vector<int> latest_, winners_;  ///< By track.
  std::vector<Claim> claims_;          ///< By row.
  std::vector<Bid> queue_;
};

}  // namespace fles::downstream
