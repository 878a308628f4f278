#pragma once

#include <memory>
#include <vector>

#include "reco/analysis.hpp"

namespace fles {

/// Gives a batch's events to one thread's Analysis. It is the user's code, so it runs on the host.
class AnalysisRunner {
 public:
  /// Both must outlive it. Throws MenuError if the analysis refuses them.
  AnalysisRunner(const Setup& setup, const Menu& menu);

  /// Fills the columns and histograms of `output`, and returns the bits of the lines that each event may fire.
  /// `identities` may be empty. Throws AnalysisError.
  [[nodiscard]] std::vector<std::uint64_t> run(std::span<const Track> tracks, const Events& events,
                                               std::span<const Identity> identities, SliceOutput& output);

  /// Drops the rows of the events that are not among the `selected`, and of all tracks and decays but theirs.
  void keep_selected(std::span<const Track> tracks, const Events& events, std::span<const Event> selected,
                     UserColumns& columns) const;

 private:
  const AnalysisSettings& settings_;
  std::unique_ptr<Analysis> analysis_;
  std::uint64_t own_lines_ = 0;
};

}  // namespace fles
