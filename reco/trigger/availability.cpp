#include "reco/trigger/availability.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace fles {
namespace {

/// The detectors that have given hits.
class Present {
 public:
  Present(const Setup& setup, std::span<const std::uint64_t> hits_by_station) {
    for (std::size_t station = 0; station < hits_by_station.size(); ++station) {
      if (hits_by_station[station] == 0) continue;
      if (const DownstreamLayer* const layer = setup.layer_at(station); layer != nullptr) {
        behind_[static_cast<std::size_t>(layer->detector)] |= !layer->masked;
      } else {
        pixels_ |= setup.stations[station].sensor == Sensor::kPixels && !setup.stations[station].masked;
      }
    }
  }

  /// Without its detector a count is zero, and any other variable fails every cut.
  [[nodiscard]] bool may_pass(const Bounds& cut) const {
    const bool takes_zero = cut.min <= 0;
    switch (cut.variable) {
      case kMuchHits:
      case kMuchShare:
        return takes_zero || has(Detector::kMuch);
      case kMuchChi2:
        return has(Detector::kMuch);
      case kTrdHits:
        return takes_zero || has(Detector::kTrd);
      case kTrdElectron:
        return has(Detector::kTrd);
      case kTofHits:
        return takes_zero || has(Detector::kTof);
      case kMass2:
        return has(Detector::kTof);
      case kRingElectron:
        return has(Detector::kRich);
      case kPixels:
        return takes_zero || pixels_;
      default:
        return true;
    }
  }

 private:
  [[nodiscard]] bool has(Detector detector) const { return behind_[static_cast<std::size_t>(detector)]; }

  std::array<bool, kDetectorNames.size()> behind_{};
  bool pixels_ = false;
};

}  // namespace

std::uint64_t unavailable_lines(const Program& program, const Setup& setup,
                                std::span<const std::uint64_t> hits_by_station) {
  const Present present(setup, hits_by_station);
  const auto is_nonzero = [](const std::array<float, 3>& field) { return field != std::array<float, 3>{}; };
  const bool has_field = setup.field.scale != 0 && std::ranges::any_of(setup.field.values, is_nonzero);
  std::vector<bool> possible;
  const auto may_be_filled = [&](const Slot& slot) -> bool {
    if (slot.channel != kNone) return possible[slot.channel];
    return has_field && std::ranges::all_of(slot.cuts, [&](const Bounds& cut) { return present.may_pass(cut); });
  };
  for (const Search& search : program.searches) possible.push_back(std::ranges::all_of(search.slots, may_be_filled));

  std::uint64_t bits = 0;
  for (std::size_t line = 0; line < program.conditions.size(); ++line) {
    const std::vector<int>& channels = program.conditions[line].channels;
    if (!setup.has_target ||
        (!channels.empty() && std::ranges::none_of(channels, [&](int channel) -> bool { return possible[channel]; })))
      bits |= std::uint64_t{1} << line;
  }
  return bits;
}

}  // namespace fles
