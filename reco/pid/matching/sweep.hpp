#pragma once

#include <span>
#include <vector>

#include "reco/exec/kernel.hpp"
#include "reco/pid/matching/choices.hpp"
#include "reco/pid/matching/searching.hpp"
#include "reco/pid/matching/start_states.hpp"

namespace fles::downstream {

/// Where a track goes on from.
struct Start {
  int track;
  int track_state;
  int row;          ///< The hit that it takes there, or kNone.
  float score = 0;  ///< Below zero if it may well have been absorbed.
};

/// Takes the branches of a window's tracks through a section, layer by layer, so that those which go on fill the lanes.
class Sweep {
 public:
  /// It appends to `track_states` and `choices`. All must outlive it.
  Sweep(CpuCode run, const Route& route, const DownstreamSettings& settings,
        Column<PropagatedState<float>>& track_states, Choices& choices);

  /// Sorts the hits only of the layers that a branch gets to.
  void start_section(const Window& window, const Section& section, const FollowCuts& cuts);

  /// Appends the states of `starts` on the section's first layer, and looks for no hits.
  void enter(std::span<const Start> starts);
  /// The same, and then it goes on to the last layer. A retry has wider errors, and passes over hits that are taken.
  void cross(std::span<const Start> starts, bool retry);

  /// Whether a budget was met in this section.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  struct Branch {
    int track;
    int choice;         ///< Its last, or kNone.
    float score, peak;  ///< Its score now, and its highest so far.
    std::uint8_t holes, holes_in_a_row;
  };
  /// A way for a branch to go on.
  struct Option {
    float score, chi2;
    int branch;
    int row;  ///< kNone: without a hit.
  };
  /// The columns that Advance reads, and the rest.
  struct Branches {
    std::vector<Branch> branches;
    std::vector<int> track_states, rows;

    void clear();
    void add(const Branch& branch, int track_state, int row);
  };

  void start_branches(std::span<const Start> starts, float score);
  void advance(std::size_t layer, const HitGridView* grid, bool widen);
  void bound_searches(std::size_t layer);
  void weigh_hits(const HitGridView& grid, float z);
  void list_options(int branch, std::size_t layer, bool retry);
  void keep_best_options();
  void take(const Option& option, std::size_t layer);

  CpuCode run_;
  const Route& route_;
  DownstreamSettings settings_;
  Column<PropagatedState<float>>& track_states_;
  Choices& choices_;

  const Window* window_ = nullptr;
  const Section* section_ = nullptr;
  FollowCuts cuts_;
  WindowHits hits_{};
  std::vector<HitGrid> grids_;
  std::size_t grids_filled_ = 0;
  bool cut_short_ = false;

  Branches now_, next_;  ///< Those of a track follow each other.
  int first_arrival_ = 0;
  Column<LayerPrediction<float>> predictions_;
  Column<SearchBox<float>> boxes_;
  Column<float> densities_;
  Column<int> pair_offsets_, pair_branches_, pair_entries_;
  Column<float> chi2s_, gains_;
  int pair_room_ = 1 << 10;
  std::vector<Option> options_;
};

}  // namespace fles::downstream
