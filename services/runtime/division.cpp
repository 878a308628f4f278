#include "services/runtime/division.hpp"

#include <fmt/core.h>

#include <limits>
#include <stdexcept>

#include "io/flesnet/links.hpp"
#include "io/flesnet/records.hpp"

namespace fles::farm {
namespace {

constexpr std::uint32_t kNoSource = std::numeric_limits<std::uint32_t>::max();

bool lists_links(const InputChoice& choice) { return !choice.sources.empty() && !choice.sources[0].links.empty(); }

/// By eq_id.
std::vector<std::uint32_t> owners_of_links(const InputChoice& choice, const Mapping& mapping, std::uint32_t sources) {
  std::vector<std::uint32_t> owners = io::flesnet::sources_of_links(mapping, sources);
  if (!lists_links(choice)) return owners;
  owners.assign(owners.size(), kNoSource);
  for (std::uint32_t source = 0; source < choice.sources.size(); ++source) {
    for (const std::uint16_t link : choice.sources[source].links) {
      if (!mapping.equipment.contains(link)) {
        throw std::invalid_argument(
            fmt::format("source {} has the link {}, which is not in the mapping", source, io::flesnet::hex(link, 4)));
      }
      owners[link] = source;
    }
  }
  return owners;
}

}  // namespace

scheduler::Division division_of(const InputChoice& choice) {
  using scheduler::Division;
  if (choice.sources.empty()) return Division::kOneInput;
  return choice.build_nodes ? Division::kTimeslices : Division::kLinks;
}

InputChoice input_of_source(InputChoice choice, const Setup& setup, std::uint32_t source) {
  if (choice.sources.empty()) return choice;
  if (source >= choice.sources.size()) {
    throw std::invalid_argument(
        fmt::format("source {} has no input: there are {} tables [[input.source]], and ids count from 0", source,
                    choice.sources.size()));
  }
  // Those that are not named lie beside the input of the first source.
  if (choice.mapping.empty()) choice.mapping = io::mapping_beside(choice.from.front());
  if (choice.downstream.empty() && !setup.downstream.layers.empty())
    choice.downstream = io::downstream_beside(choice.from.front());
  choice.from = choice.sources[source].from;
  return choice;
}

std::vector<std::vector<std::uint16_t>> links_by_source(const InputChoice& choice, const Setup& setup,
                                                        const Mapping& mapping, std::uint32_t sources) {
  if (choice.build_nodes) return {};
  const std::vector<std::uint32_t> owners = owners_of_links(choice, mapping, sources);
  std::vector<std::vector<std::uint16_t>> links(sources);
  for (const std::uint16_t link : io::flesnet::expected_links(mapping, setup)) {
    if (owners[link] == kNoSource) {
      throw std::invalid_argument(
          fmt::format("no source has the link {}; add it to the links of one, or mask it", io::flesnet::hex(link, 4)));
    }
    links[owners[link]].push_back(link);
  }
  return links;
}

std::function<bool(std::uint16_t)> link_filter(const InputChoice& choice, const Mapping& mapping,
                                               const Reading& reading) {
  if (reading.own_input && choice.build_nodes) return {};
  const InputChoice whole;
  const std::vector<std::uint32_t> owners =
      owners_of_links(reading.own_input ? choice : whole, mapping, reading.sources);
  const std::uint32_t own = reading.source;
  if (!reading.own_input) return [owners, own](std::uint16_t link) { return owners[link] == own; };
  // It counts the data of links that the mapping lacks, since no other source may see them.
  std::vector<bool> is_mapped(owners.size());
  for (const auto& [link, asics] : mapping.equipment) is_mapped[link] = true;
  return [owners, own, is_mapped, is_listed = lists_links(choice)](std::uint16_t link) {
    if (!is_mapped[link] || owners[link] == own) return true;
    if (is_listed) return false;
    throw std::invalid_argument(fmt::format(
        "the input of source {} has the link {}, which falls to source {}; give each [[input.source]] its links", own,
        io::flesnet::hex(link, 4), owners[link]));
  };
}

}  // namespace fles::farm
