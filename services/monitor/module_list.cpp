#include "services/monitor/module_list.hpp"

#include <map>
#include <set>
#include <vector>

#include "reco/data/hash.hpp"
#include "reco/detector/modules.hpp"

namespace fles::farm {

proto::Status::Modules list_modules(const Setup& setup) {
  proto::Status::Modules list;
  std::vector<Module> modules;
  try {
    modules = lay_out_modules(setup);
  } catch (const SetupError&) {
    // It serves for hits. A source of digis refuses it, with the cause.
    return list;
  }
  std::map<std::uint32_t, std::size_t> masked_channels;
  for (const ModuleConstants& module : setup.modules)
    masked_channels[module.address] = std::set(module.masked_channels.begin(), module.masked_channels.end()).size();
  for (const Module& module : modules) {
    // Stores keep this checksum, so it must never change.
    list.set_layout(mixed(list.layout() ^ module.address));
    list.add_addresses(module.address);
    list.add_stations(static_cast<std::uint32_t>(module.station));
    list.add_masked(setup.stations[module.station].masked || masked_channels[module.address] == module.channels);
  }
  return list;
}

void mask_unread_modules(const Mapping& mapping, proto::Status::Modules& list) {
  std::set<std::uint32_t> read;
  for (const auto& [eq_id, asics] : mapping.equipment) {
    for (const std::optional<Asic>& asic : asics) {
      if (asic && !asic->masked.all()) read.insert(asic->address);
    }
  }
  for (int module = 0; module < list.addresses_size(); ++module) {
    if (!read.contains(list.addresses(module))) list.set_masked(module, true);
  }
}

}  // namespace fles::farm
