#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/setup/menu_file.hpp"
#include "proto/wire.pb.h"
#include "scheduler/ledger.hpp"
#include "services/scheduler/roster.hpp"
#include "services/scheduler/run_conditions.hpp"
#include "services/scheduler/scheduler.hpp"

namespace fles::farm {

/// What a run is: whether it is a new one or goes on from the stores' files, and which daemons fit it.
class RunConfiguration {
 public:
  /// `config` and `setup` must outlive it.
  RunConfiguration(const Config& config, const Setup& setup, const io::MenuFile& menu, const SchedulerOptions& options);

  /// Why this daemon may not join, if so.
  [[nodiscard]] std::optional<std::string> objection_to(const proto::Hello& hello, const Roster& roster) const;

  /// The run to start with these daemons, or nothing if more are needed. Throws if there is none to resume.
  [[nodiscard]] std::optional<std::uint64_t> choose_run(const Roster& roster) const;
  /// Fixes the opening, and returns what the stores hold of the run. Throws if it cannot go on from their files.
  [[nodiscard]] scheduler::Ledger open(std::uint64_t run, const Roster& roster);

  [[nodiscard]] const proto::Opening& opening() const { return opening_; }
  /// What the last scheduler of the run has left.
  [[nodiscard]] const proto::Handover& handover() const { return handover_; }
  /// As links_by_source(), for raw words.
  [[nodiscard]] const std::vector<std::vector<std::uint16_t>>& links() const { return links_; }
  [[nodiscard]] RunConditions& conditions() { return conditions_; }
  [[nodiscard]] const RunConditions& conditions() const { return conditions_; }
  [[nodiscard]] bool overwrites() const { return options_.overwrite; }
  /// Since the run's first scheduler has started it.
  [[nodiscard]] double run_seconds() const;

 private:
  [[nodiscard]] std::optional<std::string> objection_to_input(const proto::Hello& source, const Roster& roster) const;
  void take_inputs(const Roster& roster);
  void take_handover(const Roster& roster);
  /// A run that has lost its scheduler.
  [[nodiscard]] std::optional<std::uint64_t> run_in_progress(const Roster& roster) const;
  /// Such as "another menu". Empty if the run may go on from a file with this opening.
  [[nodiscard]] std::string difference_to(const proto::Opening& stored) const;

  const Config& config_;
  const Setup& setup_;
  SchedulerOptions options_;
  std::uint64_t new_run_;
  std::uint64_t setup_checksum_;
  proto::Opening opening_;
  proto::Grid own_windows_;  ///< The setup's. Conditions may widen the halo of the run's.
  std::string reading_;
  RunConditions conditions_;
  std::vector<std::vector<std::uint16_t>> links_;
  proto::Handover handover_;
};

/// The holdings of a store, if its file is of this run.
[[nodiscard]] scheduler::Holdings holdings_of(const proto::Hello& store, std::uint64_t run);

}  // namespace fles::farm
