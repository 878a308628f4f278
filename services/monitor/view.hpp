#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/status.pb.h"
#include "services/monitor/link_board.hpp"
#include "services/monitor/occupancy.hpp"

// How a status reads, alike in the metrics, on the page and in a terminal.
namespace fles::farm {

/// What an observer knows.
struct View {
  proto::Status status{};
  double silent_seconds = 0;  ///< Of the scheduler.
  // Only a monitor has these; see RecentOccupancy.
  std::vector<ModuleOccupancy> modules{};
  std::optional<bool> reference_fits{};
};

/// So many missed heartbeats are worth telling.
inline constexpr double kSilentSeconds = 3;

inline constexpr std::array<std::string_view, 8> kStateNames{"idle",     "waiting",  "running", "paused",
                                                             "draining", "stopping", "done",    "failed"};
[[nodiscard]] std::string_view state_of(const proto::Status& status);
[[nodiscard]] inline bool has_ended(const proto::Status& status) {
  return status.state() == proto::Status::STATE_DONE || status.state() == proto::Status::STATE_FAILED;
}
/// Before a run, or between two.
[[nodiscard]] inline bool is_standing_by(const proto::Status& status) {
  return status.state() == proto::Status::STATE_WAITING || status.state() == proto::Status::STATE_IDLE;
}
/// Sixteen hexadecimal digits, or none before the run has started.
[[nodiscard]] std::string run_of(const proto::Status& status);

/// "up", "silent", "draining" or "finished".
[[nodiscard]] std::string_view state_of(const proto::Status::Daemon& daemon);
[[nodiscard]] std::uint32_t count_daemons(const proto::Status& status, proto::Role role);
/// What the sources that are there have sent.
[[nodiscard]] std::uint64_t input_bytes(const proto::Status& status);

struct LedgerRow {
  std::string_view outcome;
  std::string_view reason;  ///< Empty for the slices that are done.
  std::uint64_t slices;
};
/// A row for every reason, also with no slice.
[[nodiscard]] std::vector<LedgerRow> ledger_of(const proto::Status& status);

/// Both have every reason that is known here, also with zero.
[[nodiscard]] std::map<std::string, double> lost_seconds_of(const proto::Status& status);
[[nodiscard]] std::map<std::string, std::uint64_t> loss_counts_of(const proto::Status& status);
/// By the names of the links, of which the status has the worst.
[[nodiscard]] std::map<std::string, double> incomplete_seconds_of(const proto::Status& status);
/// NaN before any data have come.
[[nodiscard]] double live_beam_fraction(const proto::Status& status);

/// "good", "failing" or "silent".
[[nodiscard]] std::string_view name_of(proto::LinkTable::State state);

struct NamedModule {
  std::string name;  ///< Its address.
  std::uint32_t station;
  ModuleOccupancy occupancy;
};
[[nodiscard]] NamedModule module_at(const View& view, std::size_t row);
/// The worst first; see kMostNamed.
[[nodiscard]] std::vector<NamedModule> named_modules(const View& view);
/// It has every state, also with no module.
[[nodiscard]] std::map<std::string_view, std::size_t> modules_by_state(const View& view);

struct Queue {
  std::string_view name;
  std::uint64_t slices;
};
[[nodiscard]] std::vector<Queue> queues_of(const proto::Status& status);

/// Why the figures cannot be relied on, or nothing: the run has failed, or its scheduler is silent.
[[nodiscard]] std::string fault_of(const View& view);
/// That, and all else that an operator should know of, a sentence each.
[[nodiscard]] std::vector<std::string> notices_of(const View& view);

/// That of the worker which has seen the most tracks. Its text is empty if none has seen enough.
[[nodiscard]] const proto::Verdict& alignment_of(const proto::Status& status);

}  // namespace fles::farm
