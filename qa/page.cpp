#include "qa/page.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "qa/table.hpp"
#include "reco/detector/layout.hpp"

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
  constexpr std::array kKinds{"general", "decay", "line", "species", "losses"};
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

Json json_of(const Display& display) {
  Json stations = Json::array();
  for (std::size_t i = 0; i < display.setup.stations.size(); ++i) {
    const Station& station = display.setup.stations[i];
    stations.push_back(
        {{"z", station.z}, {"halfSize", extent_of(display.setup, i)}, {"halfFrame", display.half_frames[i]}});
  }
  return {{"epoch", std::to_string(display.epoch_ns)},
          {"begin", display.begin},
          {"end", display.end},
          {"limit", display.limit},
          {"hasTruth", display.has_truth},
          {"target", display.setup.has_target ? Json(display.setup.target.position) : Json()},
          {"startZ", start_z_of(display.setup)},
          {"stations", stations},
          {"lengthStep", kDisplayLengthStep},
          {"timeStep", kDisplayTimeStep},
          {"momentumStep", kDisplayMomentumStep},
          {"columns", display.columns}};
}

}  // namespace

std::string to_page(const Report& report, const Display* display) {
  Json data{{"title", report.title},      {"verdict", report.verdict},
            {"set", report.set},          {"result", report.result},
            {"notes", report.notes},      {"sections", Json::array()},
            {"galleries", Json::array()}, {"display", display == nullptr ? Json() : json_of(*display)}};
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
