#include "reco/pipeline/analysis_runner.hpp"

#include <algorithm>
#include <utility>

namespace fles {
namespace {

/// Inside a handler: what is being thrown.
std::string cause_of_failure() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "something that is no std::exception";
  }
}

std::span<double> row_of(Column<double>& values, std::size_t width, std::size_t row) {
  return std::span(values).subspan(row * width, width);
}

template <class IsKept>
void keep_rows(Column<double>& values, std::size_t width, const IsKept& is_kept) {
  Column<double> kept;
  for (std::size_t row = 0; row * width < values.size(); ++row) {
    if (is_kept(row)) std::ranges::copy(row_of(values, width, row), std::back_inserter(kept));
  }
  values = std::move(kept);
}

}  // namespace

AnalysisRunner::AnalysisRunner(const Setup& setup, const Menu& menu) : settings_(menu.analysis.value()) {
  if (!settings_.make) throw MenuError("analysis", "it has no code");
  try {
    analysis_ = settings_.make(Booking(setup, menu));
  } catch (...) {
    throw MenuError("analysis", cause_of_failure());
  }
  for (std::size_t line = 0; line < menu.lines.size(); ++line)
    own_lines_ |= (menu.lines[line].analysis ? 1ULL : 0) << line;
}

std::vector<std::uint64_t> AnalysisRunner::run(std::span<const Track> tracks, const Events& events,
                                               std::span<const Identity> identities, SliceOutput& output) {
  const std::size_t per_event = settings_.event_columns.size();
  const std::size_t per_track = settings_.track_columns.size();
  const std::size_t per_decay = settings_.candidate_columns.size();
  UserColumns& columns = output.user;
  columns.of_events.assign(events.events.size() * per_event, kUnmeasured);
  columns.of_tracks.assign(tracks.size() * per_track, kUnmeasured);
  columns.of_decays.assign(events.decays.size() * per_decay, kUnmeasured);
  for (const auto& binning : settings_.histograms)
    output.quality.user.push_back({std::vector<std::uint64_t>(binning.bins + 2)});

  std::vector<std::uint64_t> lines;
  std::vector<EventTrack> own;
  std::vector<EventCandidate> candidates;
  std::size_t next_decay = 0;
  for (const Event& event : events.events) {
    own.clear();
    for (const Track& track : std::ranges::equal_range(tracks, event.window, {}, &Track::window)) {
      const auto row = static_cast<std::size_t>(&track - tracks.data());
      if (std::cmp_not_equal(events.event_of_track[row], event.index)) continue;
      own.push_back({track, events.at_vertex[row], identities.empty() ? nullptr : &identities[row],
                     row_of(columns.of_tracks, per_track, row)});
    }
    candidates.clear();
    for (const Decay& decay : std::span(events.decays).subspan(next_decay, event.decays)) {
      candidates.push_back({decay, events.daughters_of(decay), {}, row_of(columns.of_decays, per_decay, next_decay++)});
      for (const std::uint32_t index : events.tracks_of(decay))
        candidates.back().tracks.push_back(
            &*std::ranges::lower_bound(own, index, {}, [](const EventTrack& one) { return one.fit.index; }));
    }
    AnalysedEvent analysed{event,
                           own,
                           candidates,
                           row_of(columns.of_events, per_event, lines.size()),
                           settings_.histograms,
                           output.quality.user};
    try {
      analysis_->process(analysed);
    } catch (...) {
      throw AnalysisError("the analysis has failed on the event at " + std::to_string(event.time_ns) +
                          " ns: " + cause_of_failure());
    }
    lines.push_back(analysed.lines & own_lines_);
  }
  return lines;
}

void AnalysisRunner::keep_selected(std::span<const Track> tracks, const Events& events, std::span<const Event> selected,
                                   UserColumns& columns) const {
  const auto is_selected = [&](std::int64_t window, std::int64_t index) {
    return std::ranges::binary_search(selected, std::pair(window, index), {}, [](const Event& event) {
      return std::pair(event.window, std::int64_t{event.index});
    });
  };
  keep_rows(columns.of_events, settings_.event_columns.size(),
            [&](std::size_t row) { return is_selected(events.events[row].window, events.events[row].index); });
  keep_rows(columns.of_tracks, settings_.track_columns.size(),
            [&](std::size_t row) { return is_selected(tracks[row].window, events.event_of_track[row]); });
  keep_rows(columns.of_decays, settings_.candidate_columns.size(),
            [&](std::size_t row) { return is_selected(events.decays[row].window, events.decays[row].event); });
}

}  // namespace fles
