#pragma once

#include "qa/lost_tracks.hpp"

namespace fles::qa {

/// A true decay, by its final particles in order.
struct DecayOfChannel {
  List<Index> particles;
  bool anti;
};

/// Whether the result has it as a candidate of that channel.
[[nodiscard]] bool is_candidate(const Result& result, std::size_t channel, const DecayOfChannel& decay);

/// For decays of one channel that are no candidates. It runs the selection on their events with only their own tracks
/// as daughters, and with ever more of the channel's cuts in force.
[[nodiscard]] std::vector<Cause> why_no_candidate(const Replay& replay, std::size_t channel,
                                                  std::span<const DecayOfChannel> decays, bool with_values);

}  // namespace fles::qa
