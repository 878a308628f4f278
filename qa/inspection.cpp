#include "qa/inspection.hpp"

#include <fmt/core.h>

#include "calib/verdict.hpp"
#include "qa/plots.hpp"
#include "qa/residuals.hpp"

namespace fles::qa {

Inspection::Inspection(const Setup& setup, const Menu& menu, bool has_digis, const std::optional<DisplayRange>& range)
    : geometry_(setup, has_digis), menu_(menu), survey_(geometry_), masses_(menu.channels.size()), range_(range) {
  if (has_digis) channels_.emplace(setup);
}

void Inspection::add(
    const calib::Sample& sample,
    const std::function<void(const Track&, std::span<const Hit>, std::span<const calib::Residual>)>& take) {
  calib::add_to_survey(sample, survey_, take);
  vertices_.add(sample.found.events);
  for (const Decay& decay : sample.found.events.decays) masses_[decay.channel].push_back(decay.mass);
  hits_ += sample.found.tracks.hits;
  tracks_ += sample.found.tracks.tracks.size();
  events_ += sample.found.events.events.size();
  keep_for_display(sample);
}

void Inspection::keep_for_display(const calib::Sample& sample) {
  constexpr std::int64_t kLongestPlainNs = 1'000'000'000'000;
  const Hits& hits = sample.chunk.hits;
  const TimeRange core = sample.chunk.core;
  if (hits.empty()) return;
  if (!epoch_ns_) epoch_ns_ = std::abs(core.begin_ns) < kLongestPlainNs ? 0 : core.begin_ns;
  times_ = {std::min(times_.begin_ns, hits.time_ns.front()), std::max(times_.end_ns, hits.time_ns.back())};
  const bool is_wanted =
      range_ ? (!range_->begin || core.end_ns > range_->begin->ns) && (!range_->end || core.begin_ns <= range_->end->ns)
             : shown_hits_.size() <= kDefaultDisplayHits;
  if (!is_wanted) return;
  const auto since_epoch = [&](Time time) { return static_cast<double>(time.ns - *epoch_ns_) + time.fraction; };
  std::vector<Index> places(hits.size(), kNobody);
  const auto show = [&](std::size_t row) {
    if (places[row] != kNobody) return places[row];
    shown_hits_.push_back(geometry_.alignment.view().aligned(hits[row]));
    on_track_.push_back(false);
    return places[row] = static_cast<Index>(shown_hits_.size() - 1);
  };
  for (std::size_t row = 0; row < hits.size(); ++row) {
    if (core.contains(hits.time_ns[row])) show(row);
  }
  for (const Track& track : sample.found.tracks.tracks) {
    Scene::Path& path = paths_.emplace_back(Scene::Path{
        Scene::kTrack, since_epoch(track.first.time()), track.first.qp == 0 ? 0 : 1 / std::abs(track.first.qp), 0, {}});
    for (const std::uint64_t row : sample.found.tracks.hits_of(track))
      on_track_[path.hits.emplace_back(show(row))] = true;
  }
  for (const Event& event : sample.found.events.events)
    collisions_.push_back({since_epoch(event.time()), event.tracks});
  // Without a target there are no events, and the display steps from track to track.
  for (const Track& track : sample.found.tracks.tracks) {
    if (!geometry_.setup.has_target) collisions_.push_back({since_epoch(track.first.time()), 1});
  }
}

Display Inspection::display() const {
  const std::int64_t epoch = epoch_ns_.value_or(0);
  return {{.setup = geometry_.setup,
           .has_truth = false,
           .epoch_ns = epoch,
           .hits = shown_hits_,
           .is_fake = [&](Index hit) { return !on_track_[hit]; },
           .paths_between =
               [&](double begin, double end) {
                 List<Scene::Path> paths;
                 std::ranges::copy_if(paths_, std::back_inserter(paths),
                                      [&](const Scene::Path& path) { return path.time >= begin && path.time < end; });
                 return paths;
               },
           .collisions = collisions_,
           .all_hits = hits_,
           .all_times = times_},
          range_};
}

void Inspection::add_events(Report& report) const {
  constexpr std::size_t kBins = 50;
  if (vertices_.events.empty()) return;
  Gallery& vertices = report.galleries.emplace_back(Gallery{"Vertices", "Of all events."});
  const auto add_plot = [&](const std::string& title, const std::string& label, const auto& value_of) {
    List<double> values;
    for (const Event& event : vertices_.events) values.push_back(value_of(event));
    const Sample sample(values);
    const double low = sample.quantile(0.02).value, high = sample.quantile(0.98).value;
    const double margin = std::fmax(high - low, 1e-4) / 4;
    const double from = std::isnan(low) ? values[0] : low, to = std::isnan(high) ? values[0] : high;
    add_histogram(
        vertices.plots.emplace_back(Plot{title, label, "events", even_edges(from - margin, to + margin, kBins)}),
        "events", values);
  };
  add_plot("Vertex x", "x (cm)", std::mem_fn(&Event::x));
  add_plot("Vertex y", "y (cm)", std::mem_fn(&Event::y));
  add_plot("Vertex z", "z (cm)", std::mem_fn(&Event::z));
  add_plot("Multiplicity", "tracks", std::mem_fn(&Event::tracks));

  Gallery peaks{"Mass peaks", "The candidates of the menu's channels, with their background."};
  for (std::size_t number = 0; number < masses_.size(); ++number) {
    const Channel& channel = menu_.channels[number];
    if (masses_[number].empty()) continue;
    const MassWindow window = mass_window(channel);
    Plot& plot = peaks.plots.emplace_back(
        Plot{channel.name, "mass (GeV)", "candidates", even_edges(window.least, window.most, kMassBins)});
    add_histogram(plot, "candidates", masses_[number]);
    Section& section =
        report.sections.emplace_back(Section{channel.name,
                                             {count_of("candidates", "Candidates", masses_[number].size())},
                                             Section::Kind::kDecay,
                                             channel.name});
    const Peak peak = peak_on_background(masses_[number], window.least, window.most);
    section.figures.push_back(
        {"mass", "Peak", Quantity::kMass, peak.position, {}, masses_[number].size(), "candidates"});
    section.figures.push_back(
        {"mass_sigma", "Its width", Quantity::kMassWidth, peak.sigma, {}, masses_[number].size(), "candidates"});
    plot.note = fmt::format("expected at {:.4f} GeV", channel.mass);
  }
  if (!peaks.plots.empty()) report.galleries.push_back(std::move(peaks));
}

Report Inspection::report(const std::filesystem::path& result) const {
  const calib::Verdict verdict = calib::verdict_of(survey_);
  Report report{.set = {}, .result = result, .title = "Detector quality", .verdict = "Alignment: " + verdict.text};
  const Sample chi2s({survey_.chi2s.begin(), survey_.chi2s.end()});
  report.sections.push_back(
      {"Reconstruction",
       {count_of("hits", "Hits", hits_),
        count_of("tracks", "Tracks", tracks_),
        count_of("events", "Events", events_),
        {"track_chi2", "Median χ² / ndf", Quantity::kMean, chi2s.median(), {}, chi2s.size(), "fast, long tracks"}}});
  add_beam_spot(vertices_.beam_spot(), report);
  add_occupancy(survey_, report);
  if (channels_) {
    const std::vector<calib::BadChannel> bad = channels_->bad_channels();
    add_channels(*channels_, bad, report);
    if (const auto hot = std::ranges::count(bad, true, &calib::BadChannel::is_hot); hot > 0)
      report.verdict += fmt::format(". Hot channels that are not masked: {}; fles align masks them", hot);
  }
  add_residuals(survey_, nullptr, report);
  add_events(report);
  return report;
}

}  // namespace fles::qa
