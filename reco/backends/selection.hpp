#pragma once

#include <variant>

#include "reco/backends/selection_launch.hpp"
#include "reco/events/mixture.hpp"
#include "reco/particles/fitting.hpp"
#include "reco/particles/meeting.hpp"
#include "reco/particles/tracing.hpp"

namespace fles {

/// Every stage behind the track fit. So far only CPUs run them.
struct SelectionStage {
  std::variant<TraceFlights, WeighTracks, SumTracks, MeetDaughters<true>, MeetDaughters<false>, FitMothers,
               ConstrainMasses, ConstrainProductions>
      which;
};

/// Runs them at once, on the calling thread.
struct SelectionRunner {
  void (*select)(const SelectionStage&, const Launch&);

  template <class S>
  void operator()(const S& stage, std::size_t items) const {
    const auto end = static_cast<int>(items);
    int stop = 0;
    select({stage}, {{nullptr, &end}, end, &stop});
  }
};

}  // namespace fles
