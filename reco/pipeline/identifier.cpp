#include "reco/identifier.hpp"

#include <algorithm>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/exec/timed.hpp"
#include "reco/pid/matching/follower.hpp"
#include "reco/pid/rich/matching.hpp"
#include "reco/pid/rich/window_rings.hpp"
#include "reco/tracking/chain/loader.hpp"

namespace fles {
namespace {

const Menu& checked(const Menu& menu) {
  validate(menu);
  return menu;
}

/// What all threads share.
struct Shared {
  Shared(const Setup& detector, const Menu& chosen, const Settings& settings, const Resources& resources)
      : grid(window_grid(detector, settings)),
        setup(detector),
        menu(checked(chosen)),
        plan(setup, menu.downstream, settings),
        most_hits(settings.budget.hits),
        code(cpu_code(resources)),
        profile(resources.profile) {}

  WindowGrid grid;
  Setup setup;
  Menu menu;
  downstream::FollowPlan plan;
  int most_hits;
  CpuCode code;
  Profile* profile;
};

/// One window's share of a call. Its places of hits count from its own lists.
struct Piece {
  std::int64_t window = 0;
  std::span<const Track> tracks;
  std::span<Identity> identities;
  Column<std::uint64_t> hit_ids;
  Rings rings;
  bool flagged = false;
};

/// The RICH's share of a Worker.
class RichWorker {
 public:
  RichWorker(const Shared& shared, std::size_t number, const DownstreamLayer& layer)
      : layer_(number),
        flight_ns_(std::lround(rich::Mirror::of(layer).flight_ns(static_cast<float>(shared.setup.target.position[2])))),
        profile_(shared.profile),
        finder_(layer, shared.menu.rings, shared.code),
        matcher_(layer, shared.menu.rings, shared.code) {}

  void run(const downstream::Window& window, std::span<const TrackState> tracks, Piece& piece) {
    // A ring goes to the window of its collision.
    const TimeRange own{window.own.begin_ns + flight_ns_, window.own.end_ns + flight_ns_};
    timed(profile_, "FindRings", [&] {
      piece.flagged |=
          !finder_.find(*window.hits, window.first_row, window.rows[layer_], window.window, own, piece.rings);
    });
    timed(profile_, "MatchRings", [&] { matcher_.match(tracks, finder_.rings(), piece.identities); });
  }

 private:
  std::size_t layer_;
  std::int64_t flight_ns_;
  Profile* profile_;
  rich::WindowRings finder_;
  rich::RingMatcher matcher_;
};

class Worker {
 public:
  explicit Worker(const Shared* shared)
      : shared_(*shared),
        loader_(shared->setup, shared->grid, shared->most_hits),
        follower_(shared->plan, shared->code, shared->profile) {
    const std::vector<DownstreamLayer>& layers = shared->setup.downstream.layers;
    const auto rich = std::ranges::find(layers, Detector::kRich, &DownstreamLayer::detector);
    if (rich != layers.end() && !rich->masked) rich_.emplace(*shared, rich - layers.begin(), *rich);
  }

  void run(const Hits& ordered, Piece& piece) {
    piece.hit_ids.clear();
    piece.rings.rings.clear();
    piece.rings.hit_ids.clear();
    timed(shared_.profile, "LoadHits", [&] { loader_.load(ordered, piece.window); });
    const downstream::Window& window = loader_.window();
    piece.flagged = !follower_.run(window, piece.tracks, piece.identities, piece.hit_ids) || window.crowded;
    if (rich_) rich_->run(window, follower_.at_rich(), piece);
  }

 private:
  const Shared& shared_;
  downstream::WindowLoader loader_;
  downstream::Follower follower_;
  std::optional<RichWorker> rich_;
};

}  // namespace

class Identifier::Engine {
 public:
  Engine(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
      : shared(setup, menu, settings, resources), pool_(resources) {
    workers_.resize(pool_.size());
  }

  void run(const Hits& hits, TimeRange core, std::span<const Track> tracks, Identities& result) {
    check_columns(hits);
    if (is_time_ordered(hits)) return run_ordered(hits, core, tracks, result);
    run_ordered(checked_and_sorted(shared.setup, hits), core, tracks, result);
  }

  Shared shared;

 private:
  void run_ordered(const Hits& hits, TimeRange core, std::span<const Track> tracks, Identities& result) {
    if (!hits.empty()) {
      check_hit(shared.setup, hits, 0);
      check_hit(shared.setup, hits, hits.size() - 1);
    }
    const bool has_layers = !shared.setup.downstream.layers.empty();
    result.identities.resize(has_layers ? tracks.size() : 0);
    const std::span<Piece> pieces = has_layers ? lay_out(hits, core, tracks, result.identities) : std::span<Piece>();
    pool_.for_each(pieces.size(), [&](std::size_t piece, std::size_t slot) {
      with_worker(workers_[slot], &shared, [&](Worker& worker) { worker.run(hits, pieces[piece]); });
    });
    join(pieces, result);
  }

  /// A piece for each window that has hits or tracks.
  std::span<Piece> lay_out(const Hits& hits, TimeRange core, std::span<const Track> tracks,
                           std::span<Identity> identities) {
    const WindowGrid& grid = shared.grid;
    std::vector<std::int64_t> windows = downstream::windows_with_hits(hits, grid, core);
    const std::int64_t first = grid.window_at(core.begin_ns);
    const std::int64_t last = grid.window_at(core.end_ns - 1);
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      const std::int64_t window = tracks[i].window;
      if (i > 0 && window == tracks[i - 1].window) continue;
      if (window < first || window > last) refuse_track(tracks[i], "it is not in the slice");
      if (i > 0 && window < tracks[i - 1].window) refuse_track(tracks[i], "it comes after a later window");
      windows.push_back(window);
    }
    std::ranges::sort(windows);
    windows.erase(std::unique(windows.begin(), windows.end()), windows.end());

    pieces_.resize(std::max(pieces_.size(), windows.size()));
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const auto count =
          static_cast<std::size_t>(std::ranges::upper_bound(tracks, windows[i], {}, &Track::window) - tracks.begin());
      pieces_[i].window = windows[i];
      pieces_[i].tracks = std::exchange(tracks, tracks.subspan(count)).first(count);
      pieces_[i].identities = std::exchange(identities, identities.subspan(count)).first(count);
    }
    return std::span(pieces_).first(windows.size());
  }

  static void join(std::span<const Piece> pieces, Identities& result) {
    Rings& rings = result.rings;
    result.hit_ids.clear();
    result.flagged_windows.clear();
    rings.rings.clear();
    rings.hit_ids.clear();
    for (const Piece& piece : pieces) {
      for (Identity& identity : piece.identities) identity.first_hit += result.hit_ids.size();
      result.hit_ids.insert(result.hit_ids.end(), piece.hit_ids.begin(), piece.hit_ids.end());
      for (const Ring& ring : piece.rings.rings) rings.rings.emplace_back(ring).first_hit += rings.hit_ids.size();
      rings.hit_ids.insert(rings.hit_ids.end(), piece.rings.hit_ids.begin(), piece.rings.hit_ids.end());
      if (piece.flagged) result.flagged_windows.push_back(piece.window);
    }
  }

  ThreadPool pool_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< By slot.
  std::vector<Piece> pieces_;
};

Identifier::Identifier(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
    : engine_(std::make_unique<Engine>(setup, menu, settings, resources)) {}
Identifier::~Identifier() = default;
Identifier::Identifier(Identifier&& other) noexcept = default;
Identifier& Identifier::operator=(Identifier&& other) noexcept = default;

Identities Identifier::run(const Hits& hits, const Tracks& tracks) {
  Identities result;
  engine_->run(hits, {-kMaxTimeNs, kMaxTimeNs}, tracks.tracks, result);
  return result;
}

void Identifier::run(const Hits& hits, TimeRange core, const Tracks& tracks, Identities& result) {
  check_slice(engine_->shared.grid, core);
  engine_->run(hits, core, tracks.tracks, result);
}

}  // namespace fles
