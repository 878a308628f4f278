#include "sim/output/description.hpp"

#include <nlohmann/json.hpp>

#include "sim/option_table.hpp"

namespace fles::sim {

std::string describe_set(const SimulationOptions& options, const SetFormats& formats, const SetCounts& counts) {
  using Json = nlohmann::ordered_json;
  Json json{{"format_version", kSetFormatVersion}, {"program_version", FLES_VERSION}};
  // As text, since JSON's readers round 64-bit numbers.
  for (const NamedOption& option : named_options()) {
    if (const std::string value = option.get(options); !value.empty())
      json["options"][std::string(option.name)] = value;
  }
  json["formats"] = {{"csv", formats.csv},
                     {"slices", formats.slices},
                     {"tsa", formats.tsa},
                     {"legacy_tsa", formats.legacy_tsa},
                     {"zstd_tsa", formats.zstd_tsa}};
  using Into = io::flesnet::Split::Into;
  if (const auto [into, parts] = formats.split_tsa; into != Into::kOneArchive)
    json["formats"][into == Into::kLinkGroups ? "link_groups" : "build_nodes"] = parts;
  json["counts"] = {{"collisions", counts.collisions},
                    {"particles", counts.particles},
                    {"crossings", counts.crossings},
                    {"digis", counts.digis},
                    {"noise_digis", counts.noise_digis}};
  if (counts.has_hits) {
    json["counts"].update(
        {{"hits", counts.hits}, {"fake_hits", counts.fake_hits}, {"hits_dropped", counts.hits_dropped}});
  }
  for (std::size_t detector = 0; detector < kDetectorNames.size(); ++detector) {
    const std::uint64_t hits = counts.layer_hits[detector];
    if (hits > 0) json["counts"][std::string(kDetectorNames[detector]) + "_hits"] = hits;
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fles::sim
