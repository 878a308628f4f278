#include "reco/trigger/models.hpp"

#include <algorithm>
#include <cmath>

#include "reco/trigger/names.hpp"

namespace fles {
namespace {

/// A node that tests it.
TreeNode feature_named(const std::string& model, const std::string& name, const Search& search) {
  const std::string place = model + "." + name;
  for (std::size_t d = 0; d < kMaxDaughters; ++d) {
    const std::string prefix = "daughter" + std::to_string(d) + "_";
    if (!name.starts_with(prefix)) continue;
    if (d >= search.slots.size()) throw MenuError(place, "the channel has no such daughter; they count from 0");
    const VariableRange& range = search.slots[d].channel == kNone ? kOfTrack : kOfCandidate;
    return {static_cast<std::int16_t>(d), variable_named(place, name.substr(prefix.size()), range), 0, 0, 0, 0, 0};
  }
  const Variable variable =
      variable_named(place, name, {kOfCandidate.first, kOfEvent.end, "a candidate with its event"});
  if (variable == kBdt) throw MenuError(place, "a model cannot take its own score");
  return {kNone, variable, 0, 0, 0, 0, 0};
}

}  // namespace

void add_model(const std::string& place, const TreeModel& model, Search& search) {
  std::vector<TreeNode> features;
  features.reserve(model.features.size());
  for (const std::string& name : model.features) features.push_back(feature_named(place, name, search));
  const auto count = std::ssize(model.nodes);
  if (model.roots.empty()) throw MenuError(place, "it has no tree");
  if (!std::isfinite(model.base) ||
      std::ranges::any_of(model.roots, [&](int root) { return root < 0 || root >= count; }))
    throw MenuError(place, "its base or one of its roots is impossible");
  for (const auto& [feature, value, below, above, missing] : model.nodes) {
    const auto row = std::ssize(search.nodes);
    const bool is_leaf = feature < 0;
    const bool leads_on = std::min({below, above, missing}) > row && std::max({below, above, missing}) < count;
    if (is_leaf ? !std::isfinite(value) : std::isnan(value) || feature >= std::ssize(features) || !leads_on)
      throw MenuError(place, "its node " + std::to_string(row) + " has an impossible value, feature or branch");
    const TreeNode tested = is_leaf ? TreeNode{kNone, kVariables, 0, 0, 0, 0, 0} : features[feature];
    search.nodes.push_back({tested.daughter, tested.variable, 0, value, below, above, missing});
  }
  search.roots = model.roots;
  search.base = model.base;
  search.is_logistic = model.is_logistic;
}

}  // namespace fles
