#pragma once

#include "reco/data/slice_input.hpp"
#include "reco/data/slice_output.hpp"

namespace fles {

/// Gives a finished slice its losses: those of its input, and the times at which it met a budget.
void book_losses(const SliceInput& input, const WindowGrid& grid, SliceOutput& output);

/// Adds the times of a slice's flagged windows and events.
void add_budget_losses(const SliceOutput& output, const WindowGrid& grid, std::vector<Loss>& losses);

}  // namespace fles
