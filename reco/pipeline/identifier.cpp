#include "reco/identifier.hpp"

#include <algorithm>
#include <vector>

#include "reco/data/refusals.hpp"
#include "reco/data/slice_input.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/pipeline/identification.hpp"
#include "reco/pipeline/joining.hpp"
#include "reco/tracking/chain/loader.hpp"

namespace fles {

class Identifier::Engine {
 public:
  Engine(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
      : plan(setup, menu, settings, resources), pool_(resources), workers_(pool_.size()) {}

  void run(const Hits& hits, TimeRange core, std::span<const Track> tracks, Identities& result) {
    check_columns(hits);
    if (is_time_ordered(hits)) return run_ordered(hits, core, tracks, result);
    run_ordered(checked_and_sorted(plan.setup, hits), core, tracks, result);
  }

  IdentificationPlan plan;

 private:
  void run_ordered(const Hits& hits, TimeRange core, std::span<const Track> tracks, Identities& result) {
    if (!hits.empty()) {
      check_hit(plan.setup, hits, 0);
      check_hit(plan.setup, hits, hits.size() - 1);
    }
    result = {};
    if (plan.setup.downstream.layers.empty()) return;
    const std::vector<WindowOfTracks> windows = windows_to_identify(hits, plan.grid, core, tracks);
    pieces_.resize(std::max(pieces_.size(), windows.size()));
    pool_.for_each(windows.size(), [&](std::size_t piece, std::size_t slot) {
      const std::int64_t window = windows[piece].window;
      with_worker(workers_[slot], &plan, [&](WindowIdentifier& worker) {
        worker.run(hits, window, {border(hits, window), border(hits, window + 1)}, windows[piece].tracks,
                   pieces_[piece]);
      });
    });
    result.identities.reserve(tracks.size());
    for (const Identities& piece : std::span(pieces_).first(windows.size())) append(result, piece);
  }

  /// As the tracker has found it.
  [[nodiscard]] std::int64_t border(const Hits& ordered, std::int64_t window) const {
    const std::int64_t nominal = plan.grid.core(window).begin_ns;
    const HitsView near = within(view_of(ordered), {nominal - plan.grid.reach_ns(), nominal + plan.grid.reach_ns()});
    Column<std::int64_t> times(near.size());
    std::int64_t count = 0;
    for (std::size_t row = 0; row < near.size(); ++row) {
      times[count] = near.time_ns[row];
      count += near.station[row] < plan.setup.stations.size() ? 1 : 0;
    }
    return first_border({times.data(), count}, plan.grid, window);
  }

  ThreadPool pool_;
  std::vector<std::unique_ptr<WindowIdentifier>> workers_;  ///< By slot.
  std::vector<Identities> pieces_;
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
  check_slice(engine_->plan.grid, core);
  engine_->run(hits, core, tracks.tracks, result);
}

}  // namespace fles
