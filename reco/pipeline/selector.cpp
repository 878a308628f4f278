#include "reco/selector.hpp"

#include <algorithm>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/pipeline/joining.hpp"
#include "reco/trigger/selection_chain.hpp"

namespace fles {
namespace {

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

/// What a slot's worker is made of.
struct SelectorSlot {
  const SelectionPlan& plan;
  Executor& executor;
};

/// Takes some whole windows from tracks to decisions.
class SelectorWorker {
 public:
  explicit SelectorWorker(const SelectorSlot* slot)
      : slot_(*slot), chain_(slot->executor, slot->plan), tracks_(slot->executor), downloads_(slot->executor) {}

  [[nodiscard]] Events run(const TrackKnowledge& known) {
    const std::span<const Track> tracks = known.tracks;
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      check_track(tracks[i], slot_.plan.grid);
      if (i > 0 && tracks[i].window < tracks[i - 1].window) refuse_track(tracks[i], "it comes after a later window");
    }
    Events events;
    const Table<Track> resident{for_stages(slot_.executor, tracks, tracks_), static_cast<int>(tracks.size())};
    ResidentEvents found = chain_.run(resident, known, events.counts);
    chain_.place_at_vertices(resident, Keep::kAll, found);
    download(found, downloads_, events);
    return events;
  }

 private:
  SelectorSlot slot_;
  SelectionChain chain_;
  Mirror<Track> tracks_;
  Downloads downloads_;
};

}  // namespace

class Selector::Engine {
 public:
  Engine(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
      : choice(choose_for_host_data(resources)),
        plan_(setup, menu, settings),
        pool_(resources, choice.gpu_of_each_slot()),
        workers_(pool_.size()) {}

  void run(std::span<const Track> tracks, std::span<const std::uint16_t> species, std::span<Identity> identities,
           Events& result) {
    if (!species.empty() && species.size() != tracks.size()) {
      throw std::invalid_argument("there are " + std::to_string(species.size()) + " species for " +
                                  std::to_string(tracks.size()) + " tracks");
    }
    const std::vector<std::size_t> borders = batch_borders(tracks);
    std::vector<Events> pieces(borders.size() - 1);
    pool_.for_each(pieces.size(), [&](std::size_t batch, std::size_t slot) {
      const auto part = [&](auto all) {
        return all.empty() ? all : all.subspan(borders[batch], borders[batch + 1] - borders[batch]);
      };
      const SelectorSlot own{plan_, *choice.slots[slot].executor};
      with_worker(workers_[slot], &own, [&](SelectorWorker& worker) {
        pieces[batch] = worker.run({part(species), part(identities), part(tracks)});
      });
    });
    result = {};
    result.counts = plan_.program.no_counts();
    for (const Events& piece : pieces) append(result, piece);
  }

  BackendChoice choice;

 private:
  [[nodiscard]] std::vector<std::size_t> batch_borders(std::span<const Track> tracks) const {
    // On a CPU, enough to fill the lanes with candidates, and few enough to stay in the cache.
    const std::size_t batch_tracks = choice.backend == Backend::kCuda ? 1 << 16 : 1 << 11;
    std::vector<std::size_t> borders{0};
    while (borders.back() < tracks.size()) {
      const std::size_t last = std::min(borders.back() + batch_tracks, tracks.size()) - 1;
      borders.push_back(last + first_window_size(tracks.subspan(last)));
    }
    return borders;
  }

  SelectionPlan plan_;
  ThreadPool pool_;
  std::vector<std::unique_ptr<SelectorWorker>> workers_;  ///< By slot.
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

std::string Selector::description() const { return engine_->choice.description; }

}  // namespace fles
