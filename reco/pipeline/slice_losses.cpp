#include "reco/pipeline/slice_losses.hpp"

namespace fles {

void add_budget_losses(const SliceOutput& output, const WindowGrid& grid, std::vector<Loss>& losses) {
  constexpr Loss::Effect kUnsearched = Loss::Effect::kUnsearched;
  for (const auto [window] : output.tracks.flagged)
    losses.push_back({grid.core(window), kUnsearched, "window_over_budget"});
  for (const Event& event : output.events.events) {
    if (event.flagged == 0) continue;
    const Loss loss{event.hit_times, kUnsearched, "event_over_budget"};
    if (const std::optional<Loss> own = loss.within(grid.core(event.window))) losses.push_back(*own);
  }
  coalesce(losses);
}

void book_losses(const SliceInput& input, const WindowGrid& grid, SliceOutput& output) {
  std::vector<Loss> losses = std::move(output.losses);
  losses.insert(losses.end(), input.losses.begin(), input.losses.end());
  add_budget_losses(output, grid, losses);
  for (const TimeRange range : time_lost(losses, Loss::Effect::kIncomplete)) output.rows_not_live += input.rows(range);
  for (const TimeRange range : time_lost(losses, Loss::Effect::kNotOffered)) output.rows_skipped += input.rows(range);
  output.losses = std::move(losses);
}

}  // namespace fles
