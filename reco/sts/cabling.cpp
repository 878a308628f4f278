#include "reco/sts/cabling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>

#include "reco/data/bounds.hpp"

namespace fles {
namespace {

struct AsicError : std::invalid_argument {
  AsicError(const std::string& key, const std::string& cause) : invalid_argument("an ASIC's " + key + ": " + cause) {}
};

void check_asic(const Asic& asic) {
  constexpr double kMostCharge = std::numeric_limits<std::uint16_t>::max();
  constexpr auto& require = require_within<AsicError>;
  require("number", asic.number, 0, 2 * kAsicsPerSide - 1);
  require("time_offset_ns", static_cast<double>(asic.time_offset_ns), -kMostTimeOffsetNs, kMostTimeOffsetNs);
  for (const std::uint32_t adc : {1U, kMaxAdc}) require("charge", asic.charge(adc), 1, kMostCharge);
  for (const double walk : asic.walk_ns) require("walk_ns", walk, -kMostWalkNs, kMostWalkNs);
}

std::vector<std::pair<int, int>> walks_and_charges(const Asic& asic) {
  std::vector<std::pair<int, int>> rows(kMaxAdc + 1);
  for (std::uint32_t adc = std::max(asic.min_adc, 1U); adc <= kMaxAdc; ++adc) {
    rows[adc] = {std::lround(asic.walk_ns[adc - 1]), std::lround(asic.charge(adc))};
  }
  return rows;
}

std::vector<std::int16_t> channels_of(const Asic& asic) {
  std::vector<std::int16_t> rows(kAsicChannels, kNone);
  for (std::uint32_t own = 0; own < kAsicChannels; ++own) {
    if (asic.masked[own]) continue;
    rows[own] = static_cast<std::int16_t>(channel_of_wire(asic.number * kAsicChannels + own, asic.channel_map));
  }
  return rows;
}

}  // namespace

Cabling::Cabling(const Mapping& mapping)
    : asics(kLinks, {0, 0, kNone, 0}), equipment_(std::numeric_limits<std::uint16_t>::max() + 1) {
  std::map<std::vector<std::pair<int, int>>, int> known_responses;
  std::map<std::vector<std::int16_t>, int> known_channels;
  for (const auto& [eq_id, links] : mapping.equipment) {
    Equipment& equipment = equipment_[eq_id];
    equipment.first_asic = static_cast<int>(asics.size());
    for (const std::optional<Asic>& asic : links) {
      CabledAsic& cabled = asics.emplace_back(CabledAsic{0, 0, kNone, 0});
      if (!asic) continue;
      check_asic(*asic);
      const auto [response, is_new_response] = known_responses.try_emplace(walks_and_charges(*asic), responses.size());
      const auto [wiring, is_new_wiring] = known_channels.try_emplace(channels_of(*asic), channels.size());
      cabled = {asic->address, static_cast<int>(asic->time_offset_ns), response->second, wiring->second};
      if (is_new_wiring) channels.insert(channels.end(), wiring->first.begin(), wiring->first.end());
      for (const auto& [walk_ns, charge] : response->first) {
        if (is_new_response) responses.push_back({walk_ns, charge});
        equipment.least_shift_ns = std::min(equipment.least_shift_ns, walk_ns - cabled.time_offset_ns);
        equipment.most_shift_ns = std::max(equipment.most_shift_ns, walk_ns - cabled.time_offset_ns);
      }
    }
    reach_ns_ = std::max<std::int64_t>({reach_ns_, kEpochNs + equipment.most_shift_ns, -equipment.least_shift_ns});
  }
}

std::int64_t Mapping::reach_ns() const { return Cabling(*this).reach_ns(); }

}  // namespace fles
