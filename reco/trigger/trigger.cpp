#include "reco/trigger/trigger.hpp"

#include <algorithm>

namespace fles {
namespace {

/// The finaliser of SplitMix64.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

/// It draws from the event's name and no counter, so every worker decides alike.
bool survives_prescale(const Condition& condition, const Event& event) {
  const std::uint64_t draw = mixed(mixed(condition.salt + static_cast<std::uint64_t>(event.window)) + event.index);
  return condition.prescale != 0 && draw % condition.prescale == 0;
}

bool is_met(const Condition& condition, std::span<const DecayCandidate* const> candidates, const Values& of_event) {
  const auto counts = [&](const DecayCandidate* candidate) {
    return std::ranges::count(condition.channels, candidate->decay.channel) > 0 &&
           passes(condition.cuts, candidate->values);
  };
  return passes(condition.event_cuts, of_event) &&
         (condition.channels.empty() || std::ranges::count_if(candidates, counts) >= condition.min_candidates);
}

}  // namespace

void decide(std::span<const Condition> conditions, std::span<const DecayCandidate* const> candidates, Event& event,
            SelectionCounts& counts) {
  Values values{};
  values[kTracks] = static_cast<float>(event.tracks);
  values[kPrimaries] = static_cast<float>(event.primaries);
  for (std::size_t line = 0; line < conditions.size(); ++line) {
    if (!is_met(conditions[line], candidates, values)) continue;
    ++counts.lines[line].seen;
    if (!survives_prescale(conditions[line], event)) continue;
    ++counts.lines[line].accepted;
    event.triggers |= std::uint64_t{1} << line;
  }
  ++counts.events;
  counts.events_selected += event.selected() ? 1 : 0;
  counts.events_flagged += event.flagged;
}

}  // namespace fles
