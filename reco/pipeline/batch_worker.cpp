#include "reco/pipeline/batch_worker.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "reco/exec/stage_queue.hpp"
#include "reco/pipeline/joining.hpp"
#include "reco/trigger/keep.hpp"

namespace fles {
namespace {

constexpr std::size_t kMostGivenHits = std::size_t{1} << 30;

/// Appends the rows for which `is_wanted(station)` holds.
template <class IsWanted>
void append_stations(Hits& to, const HitsView& from, const IsWanted& is_wanted) {
  Column<std::uint32_t> rows(from.size());
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < from.size(); ++row) {
    rows[count] = row;
    count += is_wanted(from.station[row]) ? 1 : 0;
  }
  const std::size_t first = to.size();
  to.resize(first + count);
  Hits::for_each_column(
      [&](auto& column, const auto& source) {
        for (std::size_t i = 0; i < count && !source.empty(); ++i) column[first + i] = source[rows[i]];
      },
      to, from);
}

}  // namespace

PipelinePlan::PipelinePlan(const Setup& setup, const Menu& chosen, const Settings& settings, const Resources& resources,
                           const Mapping& mapping)
    : tracking(setup, settings),
      selection(setup, chosen, settings),
      histograms(setup, chosen),
      cabling(mapping),
      menu(chosen) {
  // So that one which refuses its menu fails the run at once, and not each slice.
  if (menu.analysis) const AnalysisRunner trial(tracking.setup, menu);
  if (!tracking.setup.downstream.layers.empty()) identification.emplace(setup, menu, settings, resources);
  try {
    Sensors sensors(setup);
    const std::int64_t span_ns = tracking.grid.length_ns + 2 * (tracking.grid.halo_ns + sensors.halo_ns());
    if (span_ns > longest_digi_span_ns(sensors)) {
      throw SetupError("station", "a window and its halo last " + std::to_string(span_ns) +
                                      " ns, but digis allow only " + std::to_string(longest_digi_span_ns(sensors)) +
                                      "; lower max_dt");
    }
    sensors_.emplace(std::move(sensors));
  } catch (const SetupError&) {
    why_no_sensors_ = std::current_exception();
  }
}

const Sensors& PipelinePlan::sensors() const {
  if (!sensors_) std::rethrow_exception(why_no_sensors_);
  return *sensors_;
}

SliceOutput PipelinePlan::empty_output(const SliceInput& slice) const {
  SliceOutput output;
  output.events.counts = selection.program.no_counts();
  output.quality.hits_by_station.resize(tracking.setup.station_count());
  if (has_digis(slice)) output.from_digis.emplace();
  if (identification) output.identities.emplace();
  return output;
}

BatchWorker::BatchWorker(const PipelinePlan& plan, Executor& executor, std::size_t tracking_hits,
                         std::function<double()> clock)
    : plan_(plan),
      executor_(executor),
      tracking_hits_(tracking_hits),
      clock_(std::move(clock)),
      tally_(executor),
      given_(executor),
      merged_(executor),
      sorter_(executor),
      border_memory_(executor),
      share_ends_(executor),
      window_stations_(executor),
      flagged_cores_(executor),
      chain_(plan.tracking, executor),
      refitter_(plan.tracking, executor),
      selection_(executor, plan.selection),
      histograms_(executor, plan.histograms),
      gatherer_(executor),
      digi_gatherer_(executor),
      downloads_(executor) {
  if (plan.identification) identifier_.emplace(&*plan.identification);
  if (plan.menu.analysis) analysis_.emplace(plan.tracking.setup, plan.menu);
}

BatchResult BatchWorker::run(const SliceInput& slice, TimeRange core) {
  BatchResult result{plan_.empty_output(slice), {}};
  SliceOutput& output = result.output;
  double start = clock_();
  const auto lap = [&] {
    const double before = std::exchange(start, clock_());
    return start - before;
  };

  hits_.range = plan_.tracking.grid.with_halo(core);
  ResidentHits found{};
  if (output.from_digis) {
    found = find_hits(slice, core, *output.from_digis);
    output.from_digis->seconds = lap();
  }
  const std::vector<HitsView> parts = sort_out_given_hits(slice);
  const ResidentHits given = parts.empty() ? ResidentHits{} : given_.upload(parts);
  check(given, parts);
  hits_.hits = merged(found, given);
  hits_.ids_in_order = given.count == 0;
  track(core, found.count > 0 && given.count == 0 ? hit_chain_.value().sharers() : ClusterSharers{},
        !slice.input_events.in_use(), output);
  output.tracking_seconds = lap();
  if (identifier_) {
    identify(core, output);
    output.identification_seconds = lap();
  }
  flag_crowded_windows(output);
  select(slice, result);
  output.selection_seconds = lap();
  return result;
}

ResidentHits BatchWorker::find_hits(const SliceInput& slice, TimeRange core, DigiOutput& output) {
  if (!hit_chain_)
    hit_chain_.emplace(executor_, chain_.arena(), plan_.sensors(), plan_.cabling, plan_.tracking.grid.length_ns);
  const ResidentHits found = hit_chain_->run(slice, hits_.range, core);
  output.counts = hit_chain_->counts();
  return found;
}

/// Returns the tracker's. A hit of an unknown station counts among them, to be refused.
std::vector<HitsView> BatchWorker::sort_out_given_hits(const SliceInput& slice) {
  std::vector<HitsView> parts;
  std::size_t count = 0;
  for (const HitsView& all : slice.hits) {
    if (const HitsView part = within(all, hits_.range); part.size() > 0) count += parts.emplace_back(part).size();
  }
  if (count > kMostGivenHits) throw std::invalid_argument("more than 2^30 hits lie within one window and its halo");
  const auto overlap = [](const HitsView& one, const HitsView& next) {
    return one.time_ns.back() > next.time_ns.front();
  };
  given_in_order_ = std::ranges::adjacent_find(parts, overlap) == parts.end();
  if (!identifier_) return parts;

  const Setup& setup = plan_.tracking.setup;
  const auto is_behind = [&](std::size_t station) {
    return station >= setup.stations.size() && station < setup.station_count();
  };
  given_in_tracker_.clear();
  behind_.clear();
  for (const HitsView& part : parts) {
    append_stations(given_in_tracker_, part, std::not_fn(is_behind));
    append_stations(behind_, part, is_behind);
  }
  if (!is_time_ordered(behind_)) behind_ = checked_and_sorted(setup, behind_);
  return given_in_tracker_.empty() ? std::vector<HitsView>() : std::vector{view_of(given_in_tracker_)};
}

void BatchWorker::check(const ResidentHits& given, std::span<const HitsView> parts) {
  if (given.count == 0) return;
  Counts* const counts = tally_.reset();
  StageQueue{executor_, &counts->stop}(
      CheckHits{given, chain_.hit_limits(), chain_.detector().station_count, &counts->survey}, given.count);
  std::size_t row = given.count - tally_.fetch().survey.rows_from_fault;
  for (const HitsView& part : parts) {
    if (row < part.size()) {
      throw std::invalid_argument("hit " + std::to_string(part.id[row]) + ": " +
                                  find_fault(plan_.tracking.setup, part[row]).value_or(""));
    }
    row -= part.size();
  }
}

ResidentHits BatchWorker::merged(const ResidentHits& found, const ResidentHits& given) {
  if (given.count == 0) return found;
  if (found.count == 0 && given_in_order_) return given;
  const int count = found.count + given.count;
  const WritableHitColumns columns = merged_.reserve(count);
  // The times wait in the column that they will be sorted into.
  if (found.count > 0) executor_.copy(columns.time_ns, found.columns.time_ns, found.count * sizeof(std::int64_t));
  executor_.copy(columns.time_ns + found.count, given.columns.time_ns, given.count * sizeof(std::int64_t));
  const SortField time = SortField::of<std::int64_t>(
      columns.time_ns, bits_for(hits_.range.end_ns - hits_.range.begin_ns), hits_.range.begin_ns);
  StageQueue{executor_, &tally_.reset()->stop}(CopyHits{sorter_.sort(nullptr, count, {time}), found, given, columns},
                                               count);
  return as_resident(columns, count);
}

void BatchWorker::track(TimeRange core, ClusterSharers sharers, bool timed, SliceOutput& output) {
  const WindowGrid& grid = plan_.tracking.grid;
  const HitColumns& columns = hits_.hits.columns;
  Counts* const counts = tally_.reset();
  const StageQueue run{executor_, &counts->stop};
  const auto border_count = static_cast<int>((core.end_ns - core.begin_ns) / grid.length_ns + 1);
  Border* const borders = border_memory_.reserve_device(border_count);
  run(FindBorders{{columns.time_ns, hits_.hits.count}, grid, grid.window_at(core.begin_ns), borders}, border_count);
  borders_ = border_memory_.download(border_count);
  executor_.wait();

  const std::vector<WindowRows> windows = windows_between(borders_);
  chain_.clear();
  for (std::span rest(windows); !rest.empty();) {
    const std::size_t size = chain_.batch_size(rest, tracking_hits_);
    chain_.add({.resident = columns, .sharers = sharers, .timed = timed},
               std::exchange(rest, rest.subspan(size)).first(size));
  }

  output.tracks.flagged = chain_.flagged();
  survey(borders, output);
}

void BatchWorker::survey(const Border* borders, SliceOutput& output) {
  const WindowGrid& grid = plan_.tracking.grid;
  Counts* const counts = tally_.reset();
  const StageQueue run{executor_, &counts->stop};
  SurveyedHits hits{hits_.hits.columns, grid, static_cast<int>(borders_.front().core_row),
                    static_cast<int>(borders_.back().core_row), nullptr};
  hits.ends = share_ends_.reserve(hits.shares());
  std::vector<TimeRange> flagged;
  for (const auto [window] : chain_.flagged()) flagged.push_back(grid.core(window));
  unsigned* const window_stations = window_stations_.reserve(borders_.size());
  executor_.fill(window_stations, 0, borders_.size() * sizeof(unsigned));
  run(SurveyHits{hits, chain_.detector(), &counts->survey}, hits.shares());
  run(CountCollisionHits{hits,
                         borders,
                         {{flagged_cores_.upload(flagged), static_cast<int>(flagged.size())}},
                         window_stations,
                         &counts->survey},
      hits.shares());
  const Table<Track> tracks = chain_.tracks().tracks;
  run(CountLongTracks{tracks.first, borders_.front().window, window_stations, &counts->survey}, tracks.size());

  const HitSurvey survey = tally_.fetch().survey;
  std::copy_n(survey.by_station.begin(), chain_.detector().station_count, output.quality.hits_by_station.begin());
  output.quality.collision_hits = survey.collision_hits;
  output.quality.long_tracks = survey.long_tracks;
  output.tracks.hits = hits.end - hits.begin;
  output.tracks.hits_masked = survey.masked;
  for (std::size_t b = 1; b < borders_.size(); ++b)
    output.tracks.windows += borders_[b].core_row > borders_[b - 1].core_row ? 1 : 0;
}

void BatchWorker::identify(TimeRange core, SliceOutput& output) {
  for (const std::uint8_t station : within(view_of(behind_), core).station) {
    ++output.quality.hits_by_station[station];
    ++output.tracks.hits;
  }
  all_tracks_.tracks.clear();
  downloads_.append(chain_.tracks().tracks, all_tracks_.tracks);
  downloads_.finish();
  Identities& identities = output.identities.value();
  for (const auto& [window, tracks] : windows_to_identify(behind_, plan_.tracking.grid, core, all_tracks_.tracks)) {
    const std::span<const Border> around = borders_.subspan(window - borders_.front().window);
    identifier_.value().run(behind_, window, {around[0].ns, around[1].ns}, tracks, window_identities_);
    append(identities, window_identities_);
  }
}

/// A result counts the crowded windows of all detectors and stages as one.
void BatchWorker::flag_crowded_windows(SliceOutput& output) {
  Column<FlaggedWindow>& flagged = output.tracks.flagged;
  if (output.identities) {
    for (const std::int64_t window : std::exchange(output.identities->flagged_windows, {})) flagged.push_back({window});
  }
  for (const TimeRange core : output.from_digis ? hit_chain_.value().crowded_windows() : std::vector<TimeRange>()) {
    flagged.push_back({plan_.tracking.grid.window_at(core.begin_ns)});
    output.losses.push_back({core, Loss::Effect::kUnsearched, "crossings_over_budget"});
  }
  std::ranges::sort(flagged, {}, &FlaggedWindow::window);
  flagged.erase(std::unique(flagged.begin(), flagged.end()), flagged.end());
}

void BatchWorker::select(const SliceInput& slice, BatchResult& result) {
  SliceOutput& output = result.output;
  ResidentTracks tracks = chain_.tracks();
  TrackKnowledge known;
  if (output.identities) known = {.identities = output.identities->identities, .tracks = all_tracks_.tracks};
  known.input_events = slice.input_events.within(hits_.range);
  ResidentEvents events = selection_.run(tracks.tracks, known, output.events.counts);
  output.decays_found = events.decays.size();
  if (!known.identities.empty())
    refitter_.run(chain_.detector(), hits_.hits.columns, tracks, known.tracks, selection_.found_species(),
                  chain_.writable_tracks());
  selection_.place_at_vertices(tracks.tracks, analysis_ ? Keep::kAll : plan_.menu.keep, events);
  const Events analysed = analysis_ ? analyse(tracks, events, output) : Events();
  const std::span<const std::uint64_t> cells = histograms_.run(tracks.tracks, events);

  Events of_all_tracks;
  if (plan_.menu.keep == Keep::kSelected) {
    if (output.identities) downloads_.append(events.event_of_track, of_all_tracks.event_of_track);
    gatherer_.keep_selected(tracks, events);
  }
  downloads_.append(tracks.tracks, output.tracks.tracks);
  downloads_.append(tracks.hit_ids, output.tracks.hit_ids);
  download(events, downloads_, output.events);
  result.histogram_cells.assign(cells.begin(), cells.end());
  if (plan_.menu.keep == Keep::kSelected) {
    std::erase_if(output.events.events, std::not_fn(&Event::selected));
    of_all_tracks.events = output.events.events;
    if (output.identities) keep_identities(all_tracks_, of_all_tracks, *output.identities);
    if (analysis_) analysis_->keep_selected(all_tracks_.tracks, analysed, output.events.events, output.user);
  }
  keep_raw_data(tracks, output);
}

Events BatchWorker::analyse(const ResidentTracks& tracks, const ResidentEvents& events, SliceOutput& output) {
  Events all;
  all_tracks_.tracks.clear();
  downloads_.append(tracks.tracks, all_tracks_.tracks);
  download(events, downloads_, all);
  const std::span<const Identity> identities =
      output.identities ? output.identities->identities : std::span<const Identity>();
  selection_.decide_by_analysis(analysis_.value().run(all_tracks_.tracks, all, identities, output),
                                output.events.counts);
  return all;
}

void BatchWorker::keep_raw_data(const ResidentTracks& kept, SliceOutput& output) {
  const WindowGrid& grid = plan_.tracking.grid;
  std::vector<TimeRange> flagged;
  std::vector<TimeRange> selected;
  flagged.reserve(output.tracks.flagged.size());
  for (const auto [window] : output.tracks.flagged) flagged.push_back(grid.with_halo(grid.core(window)));
  for (const Event& event : output.events.events) {
    if (event.selected()) selected.push_back(event.hit_times);
  }
  output.flagged_hits = hits_within(union_of(flagged));
  output.selected_hits = hits_within(union_of(selected));
  if (!output.from_digis) return;
  const LoadedInput& input = hit_chain_.value().input();
  output.from_digis->track_hits = gatherer_.hits_of(kept, hits_);
  if (!plan_.tracking.setup.alignment.empty()) {
    const Hits designed = std::exchange(output.from_digis->track_hits, {});
    for (std::size_t row = 0; row < designed.size(); ++row)
      output.from_digis->track_hits.push_back(plan_.tracking.model.alignment.at_aligned_place(designed[row]));
  }
  const auto digis_behind = [&](std::vector<TimeRange>& ranges) {
    for (TimeRange& range : ranges) range = plan_.sensors().digis_behind(range);
    return digi_gatherer_.run(input, union_of(ranges));
  };
  output.from_digis->flagged_digis = digis_behind(flagged);
  output.from_digis->selected_digis = digis_behind(selected);
}

Hits BatchWorker::hits_within(const std::vector<TimeRange>& ranges) {
  Hits hits = gatherer_.hits_within(ranges, hits_);
  Hits behind;
  for (const TimeRange range : ranges) append_rows(behind, within(view_of(behind_), range));
  unite(hits, sorted_by_time(behind));
  return hits;
}

}  // namespace fles
