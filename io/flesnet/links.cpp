#include "io/flesnet/links.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "reco/detector/modules.hpp"

namespace fles::io::flesnet {
namespace {

std::set<std::uint32_t> masked_modules(const Setup& setup) {
  std::set<std::uint32_t> addresses;
  for (const ModuleConstants& module : setup.modules) {
    const std::set<std::uint32_t> channels(module.masked_channels.begin(), module.masked_channels.end());
    if (channels.size() == kModuleChannels) addresses.insert(module.address);
  }
  if (std::ranges::none_of(setup.stations, &Station::masked)) return addresses;
  for (const Module& module : lay_out_modules(setup)) {
    if (setup.stations[module.station].masked) addresses.insert(module.address);
  }
  return addresses;
}

}  // namespace

std::vector<std::uint16_t> expected_links(const Mapping& mapping, const Setup& setup) {
  const std::set<std::uint32_t> masked = masked_modules(setup);
  const auto is_read = [&](const std::optional<Asic>& asic) {
    return asic && !asic->masked.all() && !masked.contains(asic->address);
  };
  std::vector<std::uint16_t> links;
  for (const auto& [eq_id, asics] : mapping.equipment) {
    if (std::ranges::any_of(asics, is_read)) links.push_back(eq_id);
  }
  return links;
}

std::vector<std::uint32_t> sources_of_links(const Mapping& mapping, std::uint32_t sources) {
  std::vector<std::uint32_t> source_of(std::numeric_limits<std::uint16_t>::max() + 1);
  std::uint32_t dealt = 0;
  for (const auto& [eq_id, asics] : mapping.equipment) source_of[eq_id] = dealt++ % sources;
  return source_of;
}

}  // namespace fles::io::flesnet
