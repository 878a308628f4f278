#pragma once

#include "services/runtime/input.hpp"

namespace fles::farm {

/// Throws FileError if the input is a table whose times or errors are evidently in another unit: its first rows make
/// sound tracks only after they are scaled. A pipe, and a table that shows too few tracks to tell, pass.
void check_units(const InputChoice& choice, const Setup& setup);

}  // namespace fles::farm
