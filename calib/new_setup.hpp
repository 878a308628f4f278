#pragma once

#include "calib/beam_spot.hpp"
#include "calib/channels.hpp"
#include "calib/clocks.hpp"
#include "calib/constants.hpp"

// What has been found, entered into a setup and a mapping.
namespace fles::calib {

/// For each part, the whole of what a setup's alignment does to it: its motion, and then its clock's offset.
[[nodiscard]] std::vector<std::pair<Motion, double>> alignment_by_part(const Setup& setup, const Parts& parts);

/// The setup's alignment with these corrections: a row for each station and each sensor.
[[nodiscard]] std::vector<Alignment> corrected_alignment(const Setup& setup, const Parts& parts,
                                                         const Constants& motions, const Constants& clocks);

/// It does nothing if there are too few vertices.
void take_beam_spot(const BeamSpot& spot, bool with_width, Setup& setup);

void mask_hot_channels(const std::vector<BadChannel>& channels, Setup& setup);

/// Enters the digis' clocks, and takes the strip sensors' offsets out of the alignment and in with them. They go into
/// the mapping, or into the setup's modules if that is empty.
void move_clocks_to_digis(const DigiClocks& clocks, Setup& setup, Mapping& mapping);

}  // namespace fles::calib
