#include "qa/page.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "qa/table.hpp"

namespace fles::qa {
namespace {

using Json = nlohmann::json;

/// More digits would not move a pixel.
double drawn(double value) { return std::isfinite(value) ? std::stod(fmt::format("{:.5g}", value)) : kUnknown; }

Json json_of(const Section& section) {
  Json rows = Json::array();
  for (const Figure& figure : section.figures) {
    const Row row = row_of(figure);
    rows.push_back(
        {{"key", figure.key}, {"label", row.label}, {"value", row.value}, {"error", row.error}, {"basis", row.basis}});
  }
  constexpr std::array kKinds{"general", "decay", "line", "species"};
  return {{"title", section.title}, {"kind", kKinds.at(static_cast<std::size_t>(section.kind))}, {"rows", rows}};
}

Json json_of(const Plot& plot) {
  Json all = Json::array();
  for (const Series& series : plot.series) {
    Json bins = Json::array();
    for (const Estimate& bin : series.bins) {
      const bool has_error = series.style == Series::Style::kPoints;
      bins.push_back(has_error ? Json{drawn(bin.value), drawn(bin.low), drawn(bin.high)}
                               : Json::array({drawn(bin.value)}));
    }
    constexpr std::array kStyles{"points", "stacked", "curve", "density"};
    all.push_back(
        {{"name", series.name}, {"style", kStyles.at(static_cast<std::size_t>(series.style))}, {"bins", bins}});
  }
  return {{"title", plot.title},   {"xLabel", plot.x_label},  {"yLabel", plot.y_label},
          {"edges", plot.edges},   {"logX", plot.log_x},      {"isPercentage", plot.is_percentage},
          {"note", plot.note},     {"outside", plot.outside}, {"series", all},
          {"yEdges", plot.y_edges}};
}

Json json_of(const Picture& picture) {
  Json layers = Json::object();
  for (const auto& [name, marks] : picture.marks) {
    for (const auto& [x, y, a, b, phi] : marks) {
      layers[name].push_back(a > 0 ? Json{drawn(x), drawn(y), drawn(a), drawn(b), drawn(phi)}
                                   : Json{drawn(x), drawn(y)});
    }
  }
  return {{"title", picture.title}, {"x", picture.x}, {"y", picture.y}, {"marks", layers}};
}

Json json_of(const Truth& truth, const Display& display) {
  Json stations = Json::array();
  for (std::size_t i = 0; i < truth.setup.stations.size(); ++i) {
    const Station& station = truth.setup.stations[i];
    stations.push_back({{"z", station.z}, {"halfSize", station.half_size}, {"halfFrame", display.half_frames[i]}});
  }
  return {{"epoch", std::to_string(truth.epoch_ns)},
          {"begin", display.begin},
          {"end", display.end},
          {"limit", limit_of(truth, display)},
          {"target", truth.setup.target.position},
          {"stations", stations},
          {"lengthStep", kDisplayLengthStep},
          {"timeStep", kDisplayTimeStep},
          {"momentumStep", kDisplayMomentumStep},
          {"columns", display.columns}};
}

}  // namespace

std::string limit_of(const Truth& truth, const Display& display) {
  if (!display.is_partial()) return "";
  const auto absolute = [&](double time) { return truth.epoch_ns + std::llround(time); };
  return fmt::format(
      "The event display holds {} of the set's {} hits, from {} to {} ns, {}. The set lasts from {} to {} ns: "
      "choose another range with --display BEGIN:END, or --display all. The figures and plots use all hits.",
      display.hits, display.hits_of_set, absolute(display.begin), absolute(display.end),
      display.chosen ? "as was asked" : fmt::format("as it takes about the first {} by default", kDefaultDisplayHits),
      absolute(display.set_begin), absolute(display.set_end));
}

std::string to_page(const Report& report, const Truth& truth, const Display& display) {
  Json data{{"set", report.set},         {"result", report.result},    {"notes", report.notes},
            {"sections", Json::array()}, {"galleries", Json::array()}, {"display", json_of(truth, display)}};
  for (const Section& section : report.sections) data["sections"].push_back(json_of(section));
  for (const Gallery& gallery : report.galleries) {
    Json plots = Json::array();
    for (const Plot& plot : gallery.plots) plots.push_back(json_of(plot));
    Json pictures = Json::array();
    for (const Picture& picture : gallery.pictures) pictures.push_back(json_of(picture));
    data["galleries"].push_back(
        {{"title", gallery.title}, {"caption", gallery.caption}, {"plots", plots}, {"pictures", pictures}});
  }

  // Only "<" can end the element that holds the data, and in JSON it occurs only inside strings.
  std::string escaped;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    c == '<' ? escaped.append("\\u003c") : escaped.append(1, c);
  }
  constexpr std::string_view kSlot = "{{data}}";
  std::string page(page_template());
  return page.replace(page.find(kSlot), kSlot.size(), escaped);
}

}  // namespace fles::qa
