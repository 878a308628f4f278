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
                    line.prescale, line.salt, line.analysis});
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
      vertices(vertex_model(setup, program.events)),
      leptons(setup.downstream, program.species),
      flight_material(material_of_flight(setup)) {
  if (!setup.has_target && menu.keep == Keep::kSelected)
    throw MenuError("keep", R"(a setup without a target has no events to select, so it must be "all")");
}

SelectionChain::SelectionChain(Executor& executor, const SelectionPlan& plan)
    : executor_(executor),
      plan_(plan),
      table_block_(executor),
      tables_(TableWriter::fill(executor, table_block_,
                                [&](TableWriter& writer) {
                                  return Tables{write_volume(plan.volume, writer),
                                                write_conditions(plan.program, writer),
                                                writer.add(plan.program.multiplicity_classes)};
                                })),
      arena_(executor),
      tally_(executor),
      builder_(executor, plan.events),
      finder_(executor, tables_.volume, plan.program.searches, plan.program.events, plan.fit, plan.leptons),
      cut_flows_(executor),
      flight_times_(plan.program.species.tof_sigmas, plan.flight_material),
      host_events_(executor),
      host_event_rows_(executor),
      species_(executor),
      identities_(executor),
      event_numbers_(executor),
      analysis_bits_(executor) {}

ResidentEvents SelectionChain::run(Table<Track> tracks, const TrackKnowledge& known, SelectionCounts& counts) {
  const int rows = tracks.size();
  built_ = {};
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
  const BuiltEvents& built = built_ = builder_.build(at_target);

  const std::span<const std::uint16_t> species = known.identities.empty() ? known.species : identify(built, known);
  const int steps = finder_.tables().steps;
  std::uint64_t* const cut_flows = cut_flows_.reserve_device(steps);
  executor_.fill(cut_flows, 0, steps * sizeof(std::uint64_t));
  const FoundDecays found = finder_.find({at_target, for_stages(executor_, species, species_),
                                          for_stages<Identity>(executor_, known.identities, identities_),
                                          built.event_row_of_track, built.events, built.count},
                                         cut_flows);

  const int decays = found.stored.size();
  const auto as_int = [](std::size_t room) {
    return static_cast<int>(std::min<std::size_t>(room, std::numeric_limits<int>::max()));
  };
  const int most_tracks = as_int(found.candidates.track_room);
  const int most_daughters = as_int(found.candidates.daughter_room);
  const WriteDecays written{{nullptr, &tally->decay_tracks, most_tracks},
                            found,
                            tracks.first,
                            arena_.take<Decay>(decays),
                            arena_.take<int>(decays),
                            arena_.take<std::uint32_t>(most_tracks)};
  run(written, decays);
  auto* const daughters = arena_.take<DecayDaughter>(most_daughters);
  run(CopyDaughters{{nullptr, &tally->daughters, most_daughters},
                    found.candidates.daughters,
                    tracks.first,
                    written.decays,
                    daughters},
      decays);
  const auto& [slot_ns, first_index, numbers] = known.input_events;
  const Table<std::uint64_t> event_numbers{for_stages<std::uint64_t>(executor_, numbers, event_numbers_),
                                           static_cast<int>(numbers.size())};
  const EventHashes hashes{built.signatures, tracks.first, event_numbers, slot_ns, first_index};
  decision_ = {tables_.conditions,           found,  built.events, hashes, &tally->decisions,
               tables_.multiplicity_classes, nullptr};
  run(decision_, built.count);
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
          .event_row_of_decay = written.event_of_decay,
          .daughters = {daughters, totals.daughters},
          .at_vertex = {}};
}

void SelectionChain::place_at_vertices(Table<Track> tracks, Keep keep, ResidentEvents& events) {
  const int rows = tracks.size();
  if (rows == 0) return;
  Counts* const tally = tally_.reset();
  const StageQueue run{executor_, &tally->stop};
  const ListTracksToPlace listed{.list = {nullptr, &tally->placed, rows},
                                 .volume = tables_.volume,
                                 .fit = plan_.fit,
                                 .model = plan_.vertices,
                                 .tracks = tracks.first,
                                 .events = built_.events,
                                 .event_rows = built_.event_row_of_track,
                                 .only_selected = keep == Keep::kSelected,
                                 .rows = arena_.take<int>(rows),
                                 .parameters = arena_.take<TrackParameters<float>>(rows),
                                 .vertices = arena_.take<Point<float>>(rows)};
  auto* const placed = arena_.take<TrackAtVertex>(rows);
  run(listed, rows);
  run(PlaceAtVertex{tables_.volume, plan_.vertices.target_scattering, listed.rows, listed.parameters, listed.vertices,
                    tracks.first, built_.membership, placed},
      &tally->placed, rows);
  run(SumQVectors{tracks, listed.event_rows, placed, plan_.vertices.subevent_slope, listed.only_selected,
                  built_.events},
      built_.count);
  events.at_vertex = {placed, rows};
}

void SelectionChain::decide_by_analysis(std::span<const std::uint64_t> bits, SelectionCounts& counts) {
  if (built_.count == 0) return;
  decision_.by_analysis = analysis_bits_.upload(bits);
  StageQueue{executor_, &tally_.reset()->stop}(decision_, built_.count);
  add_counts(tally_.fetch(), std::vector<std::uint64_t>(finder_.tables().steps), counts);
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
