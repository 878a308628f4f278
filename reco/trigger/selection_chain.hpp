#pragma once

#include <span>

#include "reco/data/input_events.hpp"
#include "reco/pid/tof/flight_times.hpp"
#include "reco/settings.hpp"
#include "reco/trigger/program.hpp"
#include "reco/trigger/trigger.hpp"
#include "reco/vertexing/builder.hpp"

namespace fles {

/// What all chains of one selection share.
struct SelectionPlan {
  /// Throws SetupError, MenuError, or std::invalid_argument for bad settings.
  SelectionPlan(const Setup& setup, const Menu& menu, const Settings& settings);

  WindowGrid grid;
  FitSettings fit;
  Program program;
  Volume volume;
  EventModel events;
  VertexModel vertices;
  LeptonIdentification leptons;
  float flight_material;  ///< See material_of_flight().

 private:
  SelectionPlan(const WindowGrid& windows, const Setup& setup, const Menu& menu, const Settings& settings);
};

/// The arrays of an Events in an executor's memory.
struct ResidentEvents {
  Table<Event> events;
  Table<std::int32_t> event_of_track;
  Table<Decay> decays;
  Table<std::uint32_t> decay_tracks;
  const int* event_row_of_track;  ///< Or kNone.
  const int* event_row_of_decay;
  Table<DecayDaughter> daughters;
  Table<TrackAtVertex> at_vertex;  ///< Empty until SelectionChain::place_at_vertices().
};

/// Appends them to `to`, and finishes the downloads.
inline void download(const ResidentEvents& from, Downloads& downloads, Events& to) {
  downloads.append(from.events, to.events);
  downloads.append(from.event_of_track, to.event_of_track);
  downloads.append(from.decays, to.decays);
  downloads.append(from.decay_tracks, to.decay_tracks);
  downloads.append(from.daughters, to.daughters);
  downloads.append(from.at_vertex, to.at_vertex);
  downloads.finish();
}

/// What the host knows of a batch's tracks. Each may be empty.
struct TrackKnowledge {
  std::span<const std::uint16_t> species{};
  std::span<Identity> identities{};  ///< The chain completes them, and takes the species from them.
  std::span<const Track> tracks{};   ///< Needed with identities.
  InputEvents input_events{};
};

/// Takes the tracks of whole windows to trigger decisions on one executor.
class SelectionChain {
 public:
  /// The plan must outlive it.
  SelectionChain(Executor& executor, const SelectionPlan& plan);

  /// Adds to `counts`. The result lasts until the next call.
  [[nodiscard]] ResidentEvents run(Table<Track> tracks, const TrackKnowledge& known, SelectionCounts& counts);

  /// After run(): adds the tracks at their vertices and the Q-vectors, for all events or for the selected ones.
  void place_at_vertices(Table<Track> tracks, Keep keep, ResidentEvents& events);

  /// After run(): decides the lines that need an analysis, from the bits that it has given each event.
  void decide_by_analysis(std::span<const std::uint64_t> bits, SelectionCounts& counts);

  /// For each track of the last run() that had identities.
  [[nodiscard]] std::span<const std::uint16_t> found_species() const { return found_species_; }

 private:
  struct Counts {
    int stop, decay_tracks, daughters, placed;
    DecisionCounts decisions;
  };

  struct Tables {
    VolumeView volume;
    Table<ConditionRow> conditions;
    Table<std::int64_t> multiplicity_classes;
  };

  [[nodiscard]] std::span<const std::uint16_t> identify(const BuiltEvents& built, const TrackKnowledge& known);
  void add_counts(const Counts& found, std::span<const std::uint64_t> cut_flows, SelectionCounts& counts) const;

  Executor& executor_;
  const SelectionPlan& plan_;
  Buffer<std::byte> table_block_;
  Tables tables_;
  Arena arena_;
  Tally<Counts> tally_;
  EventBuilder builder_;
  DecayFinder finder_;
  Mirror<std::uint64_t> cut_flows_;

  FlightTimes flight_times_;
  Buffer<Event, Memory::kHost> host_events_;
  Buffer<int, Memory::kHost> host_event_rows_;
  std::vector<std::uint16_t> found_species_;
  Mirror<std::uint16_t> species_;
  Mirror<Identity> identities_;
  Mirror<std::uint64_t> event_numbers_;
  Mirror<std::uint64_t> analysis_bits_;

  // Of the last run().
  BuiltEvents built_{};
  DecideEvents decision_{};
};

}  // namespace fles
