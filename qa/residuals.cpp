#include "qa/residuals.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "qa/plots.hpp"

namespace fles::qa {
namespace {

using calib::PartSums;
using calib::ResidualSurvey;

struct Axis {
  const char* name;
  const char* unit;
  double scale;
  Quantity quantity;
};
constexpr std::array<Axis, calib::kAxes> kResidualAxes{
    {{"x", "µm", 1e4, Quantity::kLength}, {"y", "µm", 1e4, Quantity::kLength}, {"t", "ns", 1, Quantity::kTime}}};
constexpr std::size_t kResidualBins = 60;

/// Of one station's kept residuals: their values, or their pulls.
List<double> values_of(const ResidualSurvey& survey, std::size_t station, std::size_t axis, bool pulls) {
  List<double> values;
  for (const auto& [part, value, error] : survey.kept[station]) {
    if (error[axis] > 0) values.push_back(pulls ? value[axis] / error[axis] : value[axis]);
  }
  return values;
}

/// The sensors, or the stations that have none, station by station.
std::vector<int> all_leaves(const ResidualSurvey& survey) {
  std::vector<int> leaves;
  for (std::size_t station = 0; station < survey.kept.size(); ++station)
    std::ranges::copy(survey.geometry.parts.leaves_of(station), std::back_inserter(leaves));
  return leaves;
}

/// An empty plot with a bin for each of them.
Plot plot_by_sensor(const ResidualSurvey& survey, const std::string& title, const std::string& y_label) {
  const std::size_t count = all_leaves(survey).size();
  const bool are_stations = survey.geometry.setup.sensors.empty();
  return {title + (are_stations ? " by station" : " by sensor"),
          are_stations ? "station" : "sensors, in order of station and number", y_label,
          even_edges(-0.5, static_cast<double>(count) - 0.5, count)};
}

template <class Measure>
void add_by_sensor(Plot& plot, const std::string& name, const ResidualSurvey& survey, const Measure& measure) {
  Series& series = plot.series.emplace_back(Series{name, Series::Style::kPoints});
  for (const int leaf : all_leaves(survey)) series.bins.push_back(measure(survey.parts[leaf]));
}

Section station_section(const ResidualSurvey& survey, std::size_t station) {
  Section section{fmt::format("Station {}", station)};
  const auto key = [&](const std::string& name) { return fmt::format("station_{}_{}", station, name); };
  std::size_t found = 0, crossings = 0;
  for (const int leaf : survey.geometry.parts.leaves_of(station)) {
    found += survey.parts[leaf].found;
    crossings += survey.parts[leaf].crossings;
  }
  section.figures.push_back(share_of(key("hit_efficiency"), "Hit efficiency", found, crossings, "crossing tracks"));
  for (std::size_t axis = 0; axis < calib::kAxes; ++axis) {
    const auto [name, unit, scale, quantity] = kResidualAxes[axis];
    const Sample values(values_of(survey, station, axis, false));
    if (values.size() == 0) continue;
    const auto add = [&, axis_name = name](const char* what, const char* label, Quantity shown,
                                           const Estimate& estimate) {
      section.figures.push_back({key(fmt::format("{}_{}", what, axis_name)),
                                 fmt::format("{}, {}", label, axis_name),
                                 shown,
                                 estimate,
                                 {},
                                 values.size(),
                                 "hits"});
    };
    add("residual_median", "Median residual", quantity, values.median());
    add("residual_width", "Residual width", quantity, values.width());
    add("pull_width", "Pull width", Quantity::kPull, Sample(values_of(survey, station, axis, true)).width());
  }
  return section;
}

void add_comparison(Plot& plot, const List<double>& now, const List<double>* before) {
  add_histogram(plot, before == nullptr ? "hits" : "after", now);
  plot.note = fmt::format("width {:.3g}", Sample(now).width().value);
  if (before == nullptr) return;
  const std::size_t outside = plot.outside;
  add_histogram(plot, "before", *before);
  plot.series.back().style = Series::Style::kPoints;
  for (Estimate& bin : plot.series.back().bins) bin.low = bin.high = kUnknown;
  plot.outside = outside;
  if (before->size() >= 5) plot.note += fmt::format(", before {:.3g}", Sample(*before).width().value);
}

Gallery residual_gallery(const ResidualSurvey& survey, const ResidualSurvey* before, bool pulls) {
  constexpr double kWidths = 4;
  Gallery gallery{pulls ? "Pulls" : "Residuals",
                  pulls ? "Each residual over its error. Right errors and a right alignment give a width of 1."
                        : "Each hit less the prediction of its track's other hits, for fast, long tracks."};
  for (std::size_t station = 0; station < survey.kept.size(); ++station) {
    for (std::size_t axis = 0; axis < calib::kAxes; ++axis) {
      const auto [name, unit, scale, quantity] = kResidualAxes[axis];
      const auto scaled = [&, factor = pulls ? 1 : scale](const ResidualSurvey& one) {
        List<double> values = values_of(one, station, axis, pulls);
        for (double& value : values) value *= factor;
        return values;
      };
      const List<double> now = scaled(survey);
      const List<double> earlier = scaled(before == nullptr ? survey : *before);
      if (now.size() < 5) continue;
      const double end =
          kWidths * (pulls ? 1.25 : std::fmax(Sample(now).reach().value, Sample(earlier).reach().value)) + 1e-9;
      Plot& plot = gallery.plots.emplace_back(
          Plot{fmt::format("Station {}, {}", station, name),
               pulls ? fmt::format("pull of {}", name) : fmt::format("residual of {} ({})", name, unit), "hits",
               even_edges(-end, end, kResidualBins)});
      add_comparison(plot, now, before == nullptr ? nullptr : &earlier);
    }
  }
  return gallery;
}

Gallery sensor_gallery(const ResidualSurvey& survey, const ResidualSurvey* before) {
  constexpr double kLeastHits = 20;
  Gallery gallery{"Sensors", "Those with 20 hits on fast, long tracks, or more."};
  const auto add_plot = [&](const std::string& title, const std::string& y_label, const auto& measure) {
    Plot plot = plot_by_sensor(survey, title, y_label);
    add_by_sensor(plot, before == nullptr ? "sensors" : "after", survey, measure);
    if (before != nullptr) add_by_sensor(plot, "before", *before, measure);
    if (std::ranges::any_of(plot.series[0].bins, [](const Estimate& bin) { return !std::isnan(bin.value); }))
      gallery.plots.push_back(std::move(plot));
  };
  for (std::size_t axis = 0; axis < calib::kAxes; ++axis) {
    add_plot(fmt::format("Mean residual of {}", kResidualAxes[axis].name), kResidualAxes[axis].unit,
             [&](const PartSums& part) {
               const calib::ResidualSums& sums = part.residuals[axis];
               const double mean = kResidualAxes[axis].scale * sums.mean(),
                            error = kResidualAxes[axis].scale * sums.error_of_mean();
               return sums.count < kLeastHits ? Estimate{} : Estimate{mean, mean - error, mean + error};
             });
  }
  for (std::size_t axis = 0; axis < calib::kAxes; ++axis) {
    add_plot(fmt::format("Pull width of {}", kResidualAxes[axis].name), "about the mean", [&](const PartSums& part) {
      const calib::ResidualSums& sums = part.residuals[axis];
      return sums.count < kLeastHits ? Estimate{} : Estimate{sums.pull_width()};
    });
  }
  add_plot("Hit efficiency", "%", [](const PartSums& part) {
    const auto [value, low, high] = binomial(part.found, part.crossings);
    return static_cast<double>(part.crossings) < kLeastHits ? Estimate{} : Estimate{100 * value, 100 * low, 100 * high};
  });
  Plot& chi2 =
      gallery.plots.emplace_back(Plot{"Track χ²", "χ² / ndf of the positions", "tracks", even_edges(0, 5, 50)});
  const List<double> earlier =
      before == nullptr ? List<double>() : List<double>(before->chi2s.begin(), before->chi2s.end());
  const List<double> now(survey.chi2s.begin(), survey.chi2s.end());
  add_comparison(chi2, now, before == nullptr ? nullptr : &earlier);
  chi2.series[0].name = before == nullptr ? "tracks" : "after";
  chi2.note = now.empty() ? "" : fmt::format("median {:.2f}", Sample(now).median().value);
  return gallery;
}

Gallery& occupancy_gallery(Report& report) {
  if (report.galleries.empty() || report.galleries.back().title != "Occupancy")
    report.galleries.push_back({"Occupancy", "All hits and digis, on tracks or not."});
  return report.galleries.back();
}

}  // namespace

void add_residuals(const ResidualSurvey& survey, const ResidualSurvey* before, Report& report) {
  for (std::size_t station = 0; station < survey.kept.size(); ++station)
    report.sections.push_back(station_section(survey, station));
  report.galleries.push_back(sensor_gallery(survey, before));
  for (const bool pulls : {false, true}) report.galleries.push_back(residual_gallery(survey, before, pulls));
}

void add_occupancy(const ResidualSurvey& survey, Report& report) {
  Plot plot = plot_by_sensor(survey, "Hits", "hits");
  add_by_sensor(plot, "hits", survey, [](const PartSums& part) { return Estimate{static_cast<double>(part.hits)}; });
  plot.series.back().style = Series::Style::kStacked;
  occupancy_gallery(report).plots.push_back(std::move(plot));
}

void add_channels(const calib::ChannelCounts& counts, const std::vector<calib::BadChannel>& bad, Report& report) {
  constexpr std::size_t kChannelsInCell = 16;
  constexpr std::size_t kMostRows = 200;
  const auto hot = static_cast<std::size_t>(std::ranges::count(bad, true, &calib::BadChannel::is_hot));
  report.sections.push_back(
      {"Channels",
       {count_of("hot_channels", "Hot channels", hot), count_of("dead_channels", "Dead channels", bad.size() - hot)}});
  std::map<std::size_t, std::vector<const std::vector<std::uint32_t>*>> by_station;
  for (std::size_t module = 0; module < counts.strips.size(); ++module) {
    if (!counts.strips[module].empty())
      by_station[counts.sensors.modules[module].design.station].push_back(&counts.strips[module]);
  }
  for (const auto& [station, modules] : by_station) {
    const std::size_t channels = modules.front()->size();
    const std::size_t rows = std::min(modules.size(), kMostRows);
    Plot plot{.title = fmt::format("Digis of station {}", station),
              .x_label = "channel: front, then back",
              .y_label = "module",
              .edges = even_edges(0, static_cast<double>(channels), channels / kChannelsInCell),
              .y_edges = even_edges(0, static_cast<double>(modules.size()), rows)};
    Series& cells = plot.series.emplace_back(
        Series{"digis", Series::Style::kDensity, std::vector<Estimate>(channels / kChannelsInCell * rows, {0})});
    for (std::size_t module = 0; module < modules.size(); ++module) {
      for (std::size_t channel = 0; channel < channels; ++channel)
        cells.bins[channel / kChannelsInCell * rows + module * rows / modules.size()].value +=
            (*modules[module])[channel];
    }
    occupancy_gallery(report).plots.push_back(std::move(plot));
  }
}

void add_beam_spot(const calib::BeamSpot& spot, Report& report) {
  if (spot.vertices == 0) return;
  Section& section = report.sections.emplace_back(Section{"Beam spot and target"});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const char name = "xyz"[axis];
    const double error = spot.error[axis];
    const double centre = spot.centre[axis];
    section.figures.push_back({fmt::format("beam_{}", name),
                               fmt::format("Centre, {}", name),
                               Quantity::kLength,
                               {centre, centre - error, centre + error},
                               {},
                               spot.vertices,
                               "vertices"});
    section.figures.push_back({fmt::format("beam_sigma_{}", name),
                               fmt::format("Standard deviation, {}", name),
                               Quantity::kLength,
                               {spot.width[axis], spot.width[axis] - error, spot.width[axis] + error},
                               {},
                               spot.vertices,
                               "vertices"});
  }
}

}  // namespace fles::qa
