#pragma once

#include <span>
#include <string>
#include <vector>

#include "reco/fitter.hpp"
#include "reco/tracking/chain/chain.hpp"
#include "reco/tracking/chain/hit_converter.hpp"

namespace fles {

/// Throws std::invalid_argument.
[[noreturn]] void reject_list(std::size_t list, const std::string& cause);

/// Runs the chain's fit on a batch of given hit lists, on one executor.
class ListFit {
 public:
  ListFit(const Plan& plan, Executor& executor, Precision precision = Precision::kSingle);

  /// Checks the lists [begin, end), which hold rows of `hits`, and sends them to the executor.
  void load(const Hits& hits, std::span<const HitList> lists, std::size_t begin, std::size_t end);
  /// Queues the fit of the loaded lists. It may be repeated.
  void start();
  /// Waits, and fills in those lists' tracks and hit ids. The tracks must exist, with their `first_hit` set.
  void collect(Tracks& all);

  /// What start() runs.
  [[nodiscard]] const FitOwnTracks& stage() const { return stage_; }

 private:
  /// The counts that a Launch points to.
  struct Bounds {
    int tracks, stop;
  };

  /// Puts the hits of a list into `sorted_`, in order of z.
  void read(const Hits& hits, const HitList& rows, std::size_t list);
  void check_track(std::size_t list) const;

  const Plan& plan_;
  Executor& executor_;
  Precision precision_;
  ResidentDetector detector_;
  HitConverter convert_;
  std::vector<HitLimits> limits_;

  std::vector<Hit> sorted_;
  std::vector<std::uint64_t> hit_ids_;
  std::size_t begin_ = 0;
  FitOwnTracks stage_{};
  Launch launch_{};

  Mirror<Measurement<float>> hits_;
  Mirror<int> slots_, own_, first_hit_;
  Mirror<FitHints<float>> hints_;
  Mirror<Candidate> candidates_;
  Mirror<LoadedWindow> windows_;
  Mirror<Bounds> bounds_;
  Mirror<Track> tracks_;
};

}  // namespace fles
