#include "reco/trigger/selection_chain.hpp"

#include "reco/detector/layout.hpp"
#include "reco/exec/stage_queue.hpp"
#include "reco/exec/timed.hpp"
#include "reco/reconstructor.hpp"
#include "reco/tracking/chain/defaults.hpp"

namespace fles {
namespace {

VolumeView write_volume(const Volume& volume, TableWriter& writer) {
  VolumeView view = volume.view();
  view.cells = writer.add(volume.cells()).first;
  view.detector.stations = writer.add(volume.model().stations).first;
  view.detector.masks = writer.add(volume.model().masks).first;
  // Decays use the cells, each station's mean material, and no hits.
  view.detector.field = nullptr;
  view.detector.material = nullptr;
  view.detector.alignment = {};
  return view;
}

Table<ConditionRow> write_conditions(const Program& program, TableWriter& writer) {
  std::vector<ConditionRow> rows;
  rows.reserve(program.conditions.size());
  for (const Condition& line : program.conditions) {
    rows.push_back({writer.add(line.event_cuts), writer.add(line.cuts), writer.add(line.channels), line.min_candidates,
                    line.prescale, line.salt});
  }
  return writer.add(rows);
}

}  // namespace

SelectionPlan::SelectionPlan(const Setup& setup, const Menu& menu, const Settings& settings)
    : SelectionPlan(window_grid(setup, settings), with_whole_tracker(setup), menu, settings) {}

SelectionPlan::SelectionPlan(const WindowGrid& windows, const Setup& setup, const Menu& menu, const Settings& settings)
    : grid(windows),
      fit(adapted(settings, setup).fit),
      program(menu),
      volume(setup),
      events(event_model(setup, grid, program.events)),
      leptons(setup.downstream, program.species),
      flight_material(material_of_flight(setup)) {
  if (!setup.has_target && menu.keep == Keep::kSelected)
    throw MenuError("keep", R"(a setup without a target has no events to select, so it must be "all")");
}

SelectionChain::SelectionChain(Executor& executor, const SelectionPlan& plan)
    : executor_(executor),
      plan_(plan),
      table_block_(executor),
      tables_(
          TableWriter::fill(executor, table_block_,
                            [&](TableWriter& writer) {
                              return Tables{write_volume(plan.volume, writer), write_conditions(plan.program, writer)};
                            })),
      arena_(executor),
      tally_(executor),
      builder_(executor, plan.events),
      finder_(executor, tables_.volume, plan.program.searches, plan.program.events, plan.leptons),
      cut_flows_(executor),
      flight_times_(plan.program.species.tof_sigmas, plan.flight_material),
      host_events_(executor),
      host_event_rows_(executor),
      species_(executor),
      identities_(executor),
      event_numbers_(executor) {}

ResidentEvents SelectionChain::run(Table<Track> tracks, const TrackKnowledge& known, SelectionCounts& counts) {
  const int rows = tracks.size();
  if (rows == 0) return {};
  Counts* const tally = tally_.reset();
  const StageQueue run{executor_, &tally->stop};
  arena_.reset();
  auto* const parameters = arena_.take<TrackParameters<float>>(rows);
  auto* const paths = arena_.take<Path<float>>(rows);
  auto* const crossings = arena_.take<Crossing<float>>(rows);
  run(ParametriseTracks{tables_.volume, tracks.first, plan_.fit, parameters}, rows);
  run(ExtrapolateToTarget{tables_.volume, parameters, paths, crossings}, rows);
  const TracksAtTarget at_target{tracks.first, parameters, paths, crossings, rows};
  const BuiltEvents built = builder_.build(at_target);

  const std::span<const std::uint16_t> species = known.identities.empty() ? known.species : identify(built, known);
  const int steps = finder_.tables().steps;
  std::uint64_t* const cut_flows = cut_flows_.reserve_device(steps);
  executor_.fill(cut_flows, 0, steps * sizeof(std::uint64_t));
  const FoundDecays found = finder_.find({at_target, for_stages(executor_, species, species_),
                                          for_stages<Identity>(executor_, known.identities, identities_),
                                          built.event_row_of_track, built.events, built.count},
                                         cut_flows);

  const int decays = found.stored.size();
  const auto most_tracks =
      static_cast<int>(std::min<std::size_t>(found.candidates.track_room, std::numeric_limits<int>::max()));
  const WriteDecays written{{nullptr, &tally->decay_tracks, most_tracks},
                            found,
                            tracks.first,
                            arena_.take<Decay>(decays),
                            arena_.take<int>(decays),
                            arena_.take<std::uint32_t>(most_tracks)};
  run(written, decays);
  const auto& [slot_ns, first_index, numbers] = known.input_events;
  const Table<std::uint64_t> event_numbers{for_stages<std::uint64_t>(executor_, numbers, event_numbers_),
                                           static_cast<int>(numbers.size())};
  const EventHashes hashes{built.signatures, tracks.first, event_numbers, slot_ns, first_index};
  run(DecideEvents{tables_.conditions, found, built.events, hashes, &tally->decisions}, built.count);
  const std::span<const std::uint64_t> flows = cut_flows_.download(steps);
  const Counts totals = tally_.fetch();
  add_counts(totals, flows, counts);
  counts.tracks += rows;
  counts.events += built.count;
  return {.events = {built.events, built.count},
          .event_of_track = {built.event_of_track, rows},
          .decays = {written.decays, decays},
          .decay_tracks = {written.decay_tracks, totals.decay_tracks},
          .event_row_of_track = built.event_row_of_track,
          .event_row_of_decay = written.event_of_decay};
}

/// On the host, like the rest of the identification.
std::span<const std::uint16_t> SelectionChain::identify(const BuiltEvents& built, const TrackKnowledge& known) {
  const std::span<const Event> events = for_host(executor_, built.events, built.count, host_events_);
  const std::span<const int> event_rows =
      for_host(executor_, built.event_row_of_track, known.tracks.size(), host_event_rows_);
  executor_.wait();
  timed(executor_.profile, "FindSpecies", [&] {
    flight_times_.measure(known.tracks, event_rows, events, known.identities);
    found_species_.clear();
    for (Identity& identity : known.identities) {
      plan_.leptons.narrow_species(identity);
      found_species_.push_back(static_cast<std::uint16_t>(identity.species));
    }
  });
  return found_species_;
}

void SelectionChain::add_counts(const Counts& found, std::span<const std::uint64_t> cut_flows,
                                SelectionCounts& counts) const {
  SelectionCounts added = plan_.program.no_counts();
  added.events_selected = found.decisions.selected;
  added.events_flagged = found.decisions.flagged;
  std::copy_n(found.decisions.lines.begin(), added.lines.size(), added.lines.begin());
  for (std::vector<std::uint64_t>& flow : added.cut_flows) {
    std::copy_n(cut_flows.begin(), flow.size(), flow.begin());
    cut_flows = cut_flows.subspan(flow.size());
  }
  counts += added;
}

}  // namespace fles
