#pragma once

#include <sstream>
#include <string>

namespace fles {

/// Throws an Error, made of the setting's place and the cause, for a value out of bounds or NaN.
template <class Error>
void require_within(const std::string& place, double value, double low, double high) {
  if (value >= low && value <= high) return;
  std::ostringstream cause;
  cause << value << " is not between " << low << " and " << high;
  throw Error(place, cause.str());
}

}  // namespace fles
