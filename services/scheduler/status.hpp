#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "proto/wire.pb.h"
#include "scheduler/policy.hpp"
#include "services/scheduler/roster.hpp"

namespace fles::farm {

/// Gathers what observers are told.
class StatusBoard {
 public:
  /// A store's latest Totals.
  void totals(std::uint32_t store, const std::string& summary) { summaries_[store] = summary; }
  /// From a slice's cut to its commit.
  void latency(double seconds);
  void lost(proto::Role role) { ++lost_[role]; }
  /// Sets all but the state, the time and the scheduler's own figures. There is no policy before the run starts.
  void fill(proto::Status& status, const Roster& roster, const scheduler::Policy* policy,
            const proto::Legend& legend) const;

 private:
  std::map<std::uint32_t, std::string> summaries_;
  std::map<proto::Role, std::uint64_t> lost_;
  proto::Histogram latency_;
};

}  // namespace fles::farm
