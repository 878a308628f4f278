#include "services/monitor/detector_json.hpp"

#include <cmath>

#include "io/results/result_rows.hpp"
#include "services/runtime/text.hpp"

namespace fles::farm {
namespace {

using Json = nlohmann::ordered_json;

/// Thousands of rows go out every few seconds, and need no seventeen digits.
double rounded(double value, double steps_in_one) { return std::round(value * steps_in_one) / steps_in_one; }

Json link_spread(const proto::LinkHealth::Spread& spread) {
  return {{"least", spread.least()}, {"median", spread.median()}, {"most", spread.most()}};
}

}  // namespace

Json link_summary(const proto::LinkHealth& health) {
  Json named = Json::array();
  for (const proto::LinkHealth::Link& link : health.named()) {
    named.push_back({{"name", io::name_of_link(link.id())},
                     {"state", name_of(state_of(link))},
                     {"bytes_per_second", link.bytes_per_second()},
                     {"age_seconds", link.age_seconds()},
                     {"errors", link.errors()},
                     {"last_error", printable(link.reason())}});
  }
  return {{"count", health.links()},
          {"silent", health.silent()},
          {"failing", health.failing()},
          {"bytes", health.bytes()},
          {"errors", health.errors()},
          {"bytes_per_second", link_spread(health.bytes_per_second())},
          {"age_seconds", link_spread(health.age_seconds())},
          {"named", named}};
}

Json module_summary(const View& view) {
  Json json{{"count", view.modules.size()}, {"reference_fits", nullptr}};
  if (view.reference_fits) json["reference_fits"] = *view.reference_fits;
  for (const auto& [state, count] : modules_by_state(view)) json[std::string(state)] = count;
  json["named"] = Json::array();
  for (const NamedModule& module : named_modules(view)) {
    json["named"].push_back({{"name", module.name},
                             {"station", module.station},
                             {"state", name_of(module.occupancy.state)},
                             {"share", module.occupancy.share},
                             {"ratio", module.occupancy.ratio()}});
  }
  return json;
}

Json link_columns(const proto::LinkTable& table) {
  Json json;
  const auto add_column = [&](const char* key, const auto& values, const auto& convert) {
    Json& column = json[key] = Json::array();
    for (const auto value : values) column.push_back(convert(value));
  };
  add_column("name", table.links(), io::name_of_link);
  add_column("state", table.states(), [](int state) { return name_of(static_cast<proto::LinkTable::State>(state)); });
  add_column("bytes_per_second", table.bytes_per_second(), [](double rate) { return rounded(rate, 1); });
  add_column("age_seconds", table.age_seconds(), [](double age) { return rounded(age, 10); });
  add_column("errors", table.errors(), std::identity());
  return json;
}

Json module_columns(const View& view) {
  Json json;
  for (const char* const key : {"name", "station", "state", "share", "ratio"}) json[key] = Json::array();
  for (std::size_t row = 0; row < view.modules.size(); ++row) {
    const NamedModule module = module_at(view, row);
    json["name"].push_back(module.name);
    json["station"].push_back(module.station);
    json["state"].push_back(name_of(module.occupancy.state));
    json["share"].push_back(rounded(module.occupancy.share, 1e7));
    json["ratio"].push_back(rounded(module.occupancy.ratio(), 1e3));
  }
  return json;
}

}  // namespace fles::farm
