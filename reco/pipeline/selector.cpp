#include "reco/selector.hpp"

#include <algorithm>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/exec/timed.hpp"
#include "reco/kfparticle/decay_finder.hpp"
#include "reco/pid/tof/flight_times.hpp"
#include "reco/trigger/trigger.hpp"
#include "reco/vertexing/builder.hpp"

namespace fles {
namespace {

/// Enough to fill the lanes with candidates, and few enough to stay in the cache.
constexpr std::size_t kBatchTracks = 2048;

/// Where the window of the first track ends.
std::size_t first_window_size(std::span<const Track> tracks) {
  return static_cast<std::size_t>(std::ranges::upper_bound(tracks, tracks.front().window, {}, &Track::window) -
                                  tracks.begin());
}

void check_track(const Track& track, const WindowGrid& grid) {
  const TrackState& s = track.first;
  float sum = s.x + s.y + s.z + s.tx + s.ty + s.qp + s.time_fraction + track.last.z;
  for (const float cell : s.covariances) sum += cell;
  if (!std::isfinite(sum)) refuse_track(track, "its first state is not finite");
  for (int i = 0; i < kParameters; ++i) {
    if (s.covariance(Parameter(i), Parameter(i)) <= 0) refuse_track(track, "it has a variance that is not positive");
  }
  if (!TimeRange{1 - kMaxTimeNs, kMaxTimeNs}.contains(s.time_ns))
    refuse_track(track, "its time is 2^62 ns or more from zero");
  const std::int64_t last_window = kMaxTimeNs / grid.length_ns + 1;
  if (track.window < -last_window || track.window > last_window) refuse_track(track, "there is no such window");
}

/// What all threads share.
struct Shared {
  Shared(const Setup& detector, const Menu& menu, const Settings& settings, const Resources& resources)
      : grid(window_grid(detector, settings)),
        setup(detector),
        fit(settings.fit),
        program(menu),
        volume(detector),
        code(cpu_code(resources)),
        profile(resources.profile) {}

  WindowGrid grid;
  Setup setup;
  FitSettings fit;
  Program program;
  Volume volume;
  CpuCode code;
  Profile* profile;
};

/// Takes some whole windows from tracks to decisions.
class Worker {
 public:
  explicit Worker(const Shared* shared)
      : shared_(*shared),
        run_(shared->code),
        builder_(run_, shared->setup, shared->grid, shared->program.events),
        flight_times_(shared->program.species.tof_sigmas),
        judge_(shared->setup.downstream, shared->program.species),
        finder_(run_, shared->volume.view(), shared->program.searches, shared->program.events, judge_),
        counts_(shared->program.no_counts()) {}

  void run(std::span<const Track> tracks, std::span<const std::uint16_t> species, std::span<Identity> identities,
           std::span<std::int32_t> event_of_track, Events& piece) {
    timed(shared_.profile, "TraceTracks", [&] { trace(tracks); });
    timed(shared_.profile, "BuildEvents", [&] { build_events(tracks, event_of_track, piece.events); });
    if (!identities.empty())
      timed(shared_.profile, "FindSpecies", [&] { species = find_species(tracks, piece.events, identities); });
    timed(shared_.profile, "FindDecays", [&] {
      finder_.find({tracks, species, identities, flights_.data(), paths_.data(), crossings_.data(), event_numbers_,
                    piece.events},
                   counts_.cut_flows);
    });
    timed(shared_.profile, "Decide", [&] { decide_events(tracks, piece); });
    counts_.tracks += tracks.size();
  }

  [[nodiscard]] SelectionCounts take_counts() { return std::exchange(counts_, shared_.program.no_counts()); }

 private:
  void trace(std::span<const Track> tracks) {
    flights_.resize(tracks.size());
    paths_.resize(tracks.size());
    crossings_.resize(tracks.size());
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      check_track(tracks[i], shared_.grid);
      if (i > 0 && tracks[i].window < tracks[i - 1].window) refuse_track(tracks[i], "it comes after a later window");
      flights_[i] = parameters_of<float>(tracks[i], shared_.fit.mass, shared_.fit.assumed_momentum);
    }
    run_(ExtrapolateToTarget{shared_.volume.view(), flights_.data(), paths_.data(), crossings_.data()}, tracks.size());
  }

  void build_events(std::span<const Track> tracks, std::span<std::int32_t> event_of_track, Column<Event>& events) {
    events.clear();
    event_numbers_.clear();
    for (std::size_t begin = 0, size = 0; begin < tracks.size(); begin += size) {
      size = first_window_size(tracks.subspan(begin));
      const auto first = static_cast<int>(events.size());
      const std::span<std::int32_t> indices = event_of_track.subspan(begin, size);
      builder_.build({tracks.subspan(begin, size), &flights_[begin], &crossings_[begin]}, events, indices);
      for (const std::int32_t index : indices) event_numbers_.push_back(index == kNoEvent ? kNone : first + index);
    }
  }

  std::span<const std::uint16_t> find_species(std::span<const Track> tracks, std::span<const Event> events,
                                              std::span<Identity> identities) {
    flight_times_.measure(tracks, event_numbers_, events, identities);
    species_.clear();
    for (Identity& identity : identities) {
      judge_.judge(identity);
      species_.push_back(static_cast<std::uint16_t>(identity.species));
    }
    return species_;
  }

  void decide_events(std::span<const Track> tracks, Events& piece) {
    stored_.clear();
    for (const DecayCandidate& candidate : finder_.candidates()) {
      if (candidate.stored) stored_.push_back(&candidate);
    }
    std::ranges::sort(stored_, {},
                      [](const DecayCandidate* candidate) { return std::pair(candidate->event, candidate); });

    piece.decays.clear();
    piece.decay_tracks.clear();
    for (const DecayCandidate* candidate : stored_) {
      ++piece.events[candidate->event].decays;
      piece.decays.push_back(candidate->decay);
      piece.decays.back().first_track = piece.decay_tracks.size();
      for (const int track : finder_.tracks_of(*candidate)) piece.decay_tracks.push_back(tracks[track].index);
    }
    std::span<const DecayCandidate* const> rest = stored_;
    for (Event& event : piece.events) {
      decide(shared_.program.conditions, rest.first(event.decays), event, counts_);
      rest = rest.subspan(event.decays);
    }
  }

  const Shared& shared_;
  CpuCode run_;
  EventBuilder builder_;
  FlightTimes flight_times_;
  LeptonIdentification judge_;
  DecayFinder finder_;
  SelectionCounts counts_;
  Column<TrackParameters<float>> flights_;
  Column<Path<float>> paths_;
  Column<Crossing<float>> crossings_;
  std::vector<int> event_numbers_;  ///< Of each track, counted through the batch.
  std::vector<std::uint16_t> species_;
  std::vector<const DecayCandidate*> stored_;
};

}  // namespace

class Selector::Engine {
 public:
  Engine(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
      : shared(setup, menu, settings, resources), pool_(resources) {
    workers_.resize(pool_.size());
  }

  void run(std::span<const Track> tracks, std::span<const std::uint16_t> species, std::span<Identity> identities,
           Events& result) {
    if (!species.empty() && species.size() != tracks.size()) {
      throw std::invalid_argument("there are " + std::to_string(species.size()) + " species for " +
                                  std::to_string(tracks.size()) + " tracks");
    }
    cut_batches(tracks);
    const std::size_t batches = borders_.size() - 1;
    pieces_.resize(std::max(pieces_.size(), batches));
    result.event_of_track.resize(tracks.size());
    // A call that failed may have left some.
    static_cast<void>(take_counts());
    pool_.for_each(batches, [&](std::size_t batch, std::size_t slot) {
      const auto part = [&](auto all) {
        return all.empty() ? all : all.subspan(borders_[batch], borders_[batch + 1] - borders_[batch]);
      };
      with_worker(workers_[slot], &shared, [&](Worker& worker) {
        worker.run(part(tracks), part(species), part(identities), part(std::span(result.event_of_track)),
                   pieces_[batch]);
      });
    });
    join(std::span(pieces_).first(batches), result);
    result.counts = take_counts();
  }

  Shared shared;

 private:
  void cut_batches(std::span<const Track> tracks) {
    borders_.assign(1, 0);
    while (borders_.back() < tracks.size()) {
      const std::size_t last = std::min(borders_.back() + kBatchTracks, tracks.size()) - 1;
      borders_.push_back(last + first_window_size(tracks.subspan(last)));
    }
  }

  static void join(std::span<const Events> pieces, Events& result) {
    result.events.clear();
    result.decays.clear();
    result.decay_tracks.clear();
    for (const Events& piece : pieces) {
      result.events.insert(result.events.end(), piece.events.begin(), piece.events.end());
      for (const Decay& decay : piece.decays)
        result.decays.emplace_back(decay).first_track += result.decay_tracks.size();
      result.decay_tracks.insert(result.decay_tracks.end(), piece.decay_tracks.begin(), piece.decay_tracks.end());
    }
  }

  SelectionCounts take_counts() {
    SelectionCounts counts = shared.program.no_counts();
    for (const std::unique_ptr<Worker>& worker : workers_) {
      if (worker) counts += worker->take_counts();
    }
    return counts;
  }

  ThreadPool pool_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< By slot.
  std::vector<std::size_t> borders_;
  std::vector<Events> pieces_;
};

Selector::Selector(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
    : engine_(std::make_unique<Engine>(setup, menu, settings, resources)) {}
Selector::~Selector() = default;
Selector::Selector(Selector&& other) noexcept = default;
Selector& Selector::operator=(Selector&& other) noexcept = default;

Events Selector::run(const Tracks& tracks, std::span<const std::uint16_t> species) {
  Events result;
  run(tracks, species, result);
  return result;
}

void Selector::run(const Tracks& tracks, std::span<const std::uint16_t> species, Events& result) {
  engine_->run(tracks.tracks, species, {}, result);
}

void Selector::run(const Tracks& tracks, Identities& identities, Events& result) {
  if (identities.identities.size() != tracks.tracks.size()) {
    throw std::invalid_argument("there are " + std::to_string(identities.identities.size()) + " identities for " +
                                std::to_string(tracks.tracks.size()) + " tracks");
  }
  engine_->run(tracks.tracks, {}, identities.identities, result);
}

std::string Selector::description() const { return describe(engine_->shared.code); }

}  // namespace fles
