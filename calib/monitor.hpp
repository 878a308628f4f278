#pragma once

#include <optional>

#include "calib/verdict.hpp"
#include "reco/data/slice_input.hpp"
#include "reco/data/slice_output.hpp"

namespace fles::calib {

/// Judges the alignment by the first tracks of a run, which costs a few hundredths of a second.
class AlignmentMonitor {
 public:
  static constexpr std::uint64_t kTracks = 3000;

  AlignmentMonitor(const Setup& setup, bool has_digis)
      : geometry_(setup, has_digis), survey_(std::in_place, geometry_) {}

  [[nodiscard]] std::uint64_t tracks() const { return survey_->tracks; }
  [[nodiscard]] bool has_enough() const { return survey_->tracks >= kTracks; }
  /// Of the `input`, it needs only the given hits, and those only if the slice had no digis.
  void add(const SliceInput& input, const SliceOutput& output);
  [[nodiscard]] Verdict verdict() const { return verdict_of(*survey_); }
  void start_anew() { survey_.emplace(geometry_); }

 private:
  Geometry geometry_;
  std::optional<ResidualSurvey> survey_;
};

}  // namespace fles::calib
