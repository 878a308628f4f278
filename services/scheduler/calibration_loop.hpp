#pragma once

#include <cstdint>
#include <optional>

#include "reco/exec/stopwatch.hpp"
#include "services/scheduler/roster.hpp"
#include "services/scheduler/run_configuration.hpp"

namespace fles::farm {

/// Says when a calibration is due and where its data are, and takes in what comes of it.
class CalibrationLoop {
 public:
  /// All must outlive it.
  CalibrationLoop(const Config::Calibration& settings, RunConfiguration& run, Roster& roster, scheduler::Policy& policy)
      : settings_(settings), run_(run), roster_(roster), policy_(policy) {}

  /// For the commands calibrate and apply.
  [[nodiscard]] proto::Answer obey(const proto::Control& control);
  [[nodiscard]] std::optional<proto::CalibrationOrder> answer(const proto::CalibrationQuery& query);

 private:
  void finish(const proto::CalibrationQuery& query);

  const Config::Calibration& settings_;
  RunConfiguration& run_;
  Roster& roster_;
  scheduler::Policy& policy_;
  std::uint64_t round_ = 0;         ///< Zero between rounds.
  std::optional<Stopwatch> pause_;  ///< Unset: a round is due.
};

}  // namespace fles::farm
