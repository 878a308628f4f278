#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "proto/status.pb.h"
#include "reco/detector/setup.hpp"
#include "reco/exec/stopwatch.hpp"
#include "reco/menu.hpp"
#include "scheduler/policy.hpp"
#include "services/monitor/link_board.hpp"
#include "services/monitor/module_list.hpp"
#include "services/scheduler/roster.hpp"

namespace fles::farm {

/// Gathers what observers are told. Every count is there from the start, so that its first rise can be seen.
/// Each run needs its own.
class StatusBoard {
 public:
  StatusBoard(const Setup& setup, const Menu& menu);

  /// For a run of raw words.
  void mapping(const Mapping& mapping) { mask_unread_modules(mapping, *names_.mutable_modules()); }

  /// A store's latest Totals.
  void totals(std::uint32_t store, const std::string& summary) { summaries_[store] = summary; }
  /// From a slice's cut to its commit.
  void latency(double seconds);
  void lost(proto::Role role) { ++lost_[role]; }
  /// From any source. Throws FormatError.
  void links(const proto::LinkReport& report) { links_.add(report, clock_.seconds()); }

  /// Sets all but the state, the time and the scheduler's own figures. There is no policy before the run starts.
  void fill(proto::Status& status, const Roster& roster, const scheduler::Policy* policy);

 private:
  void fill_totals(proto::Status& status) const;
  void fill_daemons(proto::Status& status, const Roster& roster, const scheduler::Policy* policy) const;

  proto::Status names_;  ///< Of the lines, channels, stations and modules.
  std::map<std::uint32_t, std::string> summaries_;
  std::map<proto::Role, std::uint64_t> lost_;
  proto::Histogram latency_;
  LinkBoard links_;
  Stopwatch clock_;
};

}  // namespace fles::farm
