#include "qa/alignment.hpp"

#include <fmt/format.h>

#include "calib/median.hpp"
#include "calib/verdict.hpp"
#include "qa/plots.hpp"
#include "qa/residuals.hpp"

namespace fles::qa {
namespace {

constexpr std::array kMotionNames{"x", "y", "z", "rotation about x", "rotation about y", "rotation about z"};

std::string weak_mode_note(const calib::Calibration& calibration) {
  std::vector<std::string> held, determined;
  for (const auto& [name, size, error, is_determined] : calibration.weak_modes)
    (is_determined ? determined : held).push_back(fmt::format("{} ({})", name, calib::length_text(error)));
  std::string note;
  if (!held.empty())
    note = fmt::format("The data leave these motions of the whole tracker undetermined, and the survey holds them: {}.",
                       fmt::join(held, ", "));
  if (!determined.empty())
    note += fmt::format("{}The data determine: {}.", held.empty() ? "" : " ", fmt::join(determined, ", "));
  return note;
}

std::string ignorance_note(const calib::Calibration& calibration) {
  const calib::Geometry& geometry = calibration.after->geometry;
  std::array<int, calib::kMotions> counts{};
  int sensors = 0;
  for (int part = 0; part < geometry.parts.size(); ++part) {
    if (geometry.parts[part].sensor == nullptr && !geometry.setup.sensors.empty()) continue;
    ++sensors;
    for (int kind = 0; kind < calib::kMotions; ++kind)
      counts[kind] += calibration.motions.is_undetermined[part * calib::kMotions + kind] ? 1 : 0;
  }
  std::vector<std::string> kinds;
  for (int kind = 0; kind < calib::kMotions; ++kind) {
    if (counts[kind] > 0) kinds.push_back(fmt::format("{} for {}", kMotionNames[kind], counts[kind]));
  }
  const char* const what = geometry.setup.sensors.empty() ? "stations" : "sensors";
  return kinds.empty()
             ? fmt::format("Apart from such motions, they determine all constants of the {} {}.", sensors, what)
             : fmt::format("Of the {} {}, these constants are undetermined too, and follow the survey: {}.", sensors,
                           what, fmt::join(kinds, ", "));
}

Gallery constants_gallery(const calib::Calibration& calibration) {
  const calib::Geometry& geometry = calibration.after->geometry;
  Gallery gallery{"Corrections", "To the setup that was given, with their errors."};
  std::vector<int> leaves;
  for (std::size_t s = 0; s < geometry.setup.stations.size(); ++s)
    std::ranges::copy(geometry.parts.leaves_of(s), std::back_inserter(leaves));
  for (int kind = 0; kind < calib::kMotions; ++kind) {
    const double scale = kind < 3 ? 1e4 : 1e3;
    Plot& plot = gallery.plots.emplace_back(
        Plot{kind < 3 ? fmt::format("Shift in {}", kMotionNames[kind])
                      : fmt::format("Rotation about {}", kMotionNames[kind - 3]),
             geometry.setup.sensors.empty() ? "station" : "sensors, in order of station and number",
             kind < 3 ? "µm" : "mrad",
             even_edges(-0.5, static_cast<double>(leaves.size()) - 0.5, leaves.size()),
             {{"corrections", Series::Style::kPoints}}});
    for (const int leaf : leaves) {
      const double value = scale * calibration.motions.values[leaf * calib::kMotions + kind];
      const double error = scale * calibration.motions.errors[leaf * calib::kMotions + kind];
      plot.series[0].bins.push_back({value, value - error, value + error});
    }
  }
  if (!calibration.digi_clocks) return gallery;
  std::vector<double> offsets;
  for (const auto& sides : calibration.digi_clocks->offsets) offsets.insert(offsets.end(), sides.begin(), sides.end());
  const double end = std::ceil(3 * calib::spread_of(offsets) / 10 + 1) * 10;
  add_histogram(gallery.plots.emplace_back(
                    Plot{"Clock offsets", "offset (ns)", "sides of modules", even_edges(-end - 0.5, end - 0.5, 20)}),
                "sides", offsets);
  if (calibration.mapping.equipment.empty()) return gallery;
  Plot& walk = gallery.plots.emplace_back(Plot{"Time walk",
                                               "ADC value",
                                               "added to the time (ns)",
                                               even_edges(0.5, kMaxAdc + 0.5, kMaxAdc),
                                               {{"walk", Series::Style::kPoints}}});
  for (const double ns : calibration.digi_clocks->walk) walk.series[0].bins.push_back({ns});
  return gallery;
}

}  // namespace

Report alignment_report(const calib::Calibration& calibration, const std::filesystem::path& folder) {
  const calib::Assessment& before = *calibration.before;
  const calib::Assessment& after = *calibration.after;
  Report report{.set = {},
                .result = folder,
                .title = "Alignment",
                .verdict = "Before: " + calib::verdict_of(before.survey).text +
                           ". After: " + calib::verdict_of(after.survey).text + '.'};
  report.sections.push_back(
      {"The fit",
       {count_of("tracks_before", "Tracks before", before.tracks),
        count_of("tracks_after", "Tracks after", after.tracks),
        count_of("tracks_fitted", "Tracks in the fit", calibration.tracks),
        count_of("vertices", "Common vertices", calibration.vertices),
        count_of("decays", "K0S and Lambda decays", calibration.decays),
        count_of("constants", "Constants", calibration.motions.values.size() + calibration.clocks.values.size())}});
  add_beam_spot(after.spot, report);
  if (calibration.channels) add_channels(*calibration.channels, calibration.bad_channels, report);
  add_residuals(after.survey, &before.survey, report);
  report.galleries.push_back(constants_gallery(calibration));
  report.notes = {weak_mode_note(calibration), ignorance_note(calibration)};
  return report;
}

}  // namespace fles::qa
