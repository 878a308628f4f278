#include "reco/pipeline/identification.hpp"

#include <algorithm>
#include <cmath>

#include "reco/backends/choice.hpp"
#include "reco/data/refusals.hpp"
#include "reco/exec/timed.hpp"

namespace fles {
namespace {

const Menu& checked(const Menu& menu) {
  validate(menu);
  return menu;
}

}  // namespace

IdentificationPlan::IdentificationPlan(const Setup& detector, const Menu& chosen, const Settings& settings,
                                       const Resources& resources)
    : grid(window_grid(detector, settings)),
      setup(detector),
      menu(checked(chosen)),
      follow(setup, menu.downstream, settings),
      most_hits(settings.budget.hits),
      code(cpu_code(resources)),
      profile(resources.profile) {}

WindowIdentifier::WindowIdentifier(const IdentificationPlan* plan)
    : plan_(*plan),
      loader_(plan->setup, plan->grid, plan->most_hits),
      follower_(plan->follow, plan->code, plan->profile) {
  const std::vector<DownstreamLayer>& layers = plan->setup.downstream.layers;
  const auto layer = std::ranges::find(layers, Detector::kRich, &DownstreamLayer::detector);
  if (layer == layers.end() || layer->masked) return;
  const float flight_ns = rich::Mirror::of(*layer).flight_ns(static_cast<float>(plan->setup.target.position[2]));
  // NOLINTNEXTLINE(modernize-make-unique): it cannot move.
  rich_.reset(new Rich{static_cast<std::size_t>(layer - layers.begin()), std::lround(flight_ns),
                       rich::WindowRings(*layer, plan->menu.rings, plan->code),
                       rich::RingMatcher(*layer, plan->menu.rings, plan->code)});
}

void WindowIdentifier::run(const Hits& ordered, std::int64_t window, TimeRange own, std::span<const Track> tracks,
                           Identities& result) {
  result.identities.resize(tracks.size());
  result.hit_ids.clear();
  result.rings.rings.clear();
  result.rings.hit_ids.clear();
  timed(plan_.profile, "LoadHitsBehind", [&] { loader_.load(ordered, window, own); });
  const downstream::Window& loaded = loader_.window();
  bool flagged = !follower_.run(loaded, tracks, result.identities, result.hit_ids) || loaded.crowded;
  if (rich_) {
    // A ring goes to the window of its collision.
    const TimeRange ring_times{own.begin_ns + rich_->flight_ns, own.end_ns + rich_->flight_ns};
    timed(plan_.profile, "FindRings", [&] {
      flagged |=
          !rich_->finder.find(ordered, loaded.first_row, loaded.rows[rich_->layer], window, ring_times, result.rings);
    });
    timed(plan_.profile, "MatchRings",
          [&] { rich_->matcher.match(follower_.at_rich(), rich_->finder.rings(), result.identities); });
  }
  result.flagged_windows.assign(flagged ? 1 : 0, window);
}

std::vector<WindowOfTracks> windows_to_identify(const Hits& ordered, const WindowGrid& grid, TimeRange core,
                                                std::span<const Track> tracks) {
  std::vector<std::int64_t> numbers = downstream::windows_with_hits(ordered, grid, core);
  const std::int64_t first = grid.window_at(core.begin_ns);
  const std::int64_t last = grid.window_at(core.end_ns - 1);
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    const std::int64_t window = tracks[i].window;
    if (i > 0 && window == tracks[i - 1].window) continue;
    if (window < first || window > last) refuse_track(tracks[i], "it is not in the slice");
    if (i > 0 && window < tracks[i - 1].window) refuse_track(tracks[i], "it comes after a later window");
    numbers.push_back(window);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  std::vector<WindowOfTracks> windows;
  for (const std::int64_t window : numbers) {
    const auto count =
        static_cast<std::size_t>(std::ranges::upper_bound(tracks, window, {}, &Track::window) - tracks.begin());
    windows.push_back({window, std::exchange(tracks, tracks.subspan(count)).first(count)});
  }
  return windows;
}

}  // namespace fles
