#include "reco/tracking/ckf/limits.hpp"

#include <charconv>
#include <cmath>
#include <stdexcept>

namespace fles {
namespace {

std::string shortest_text(double value) {
  std::array<char, 64> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), static_cast<float>(value), std::chars_format::fixed).ptr};
}

}  // namespace

double CkfLimit::in(const CkfCuts& cuts) const {
  return std::visit([&](auto field) -> double { return cuts.*field; }, member);
}

std::string CkfLimit::text_in(const CkfCuts& cuts) const { return shortest_text(in(cuts)); }

void CkfLimit::set(CkfCuts& cuts, double value) const {
  const auto* const count = std::get_if<int CkfCuts::*>(&member);
  if (!(value >= low && value <= high) || (count != nullptr && value != std::floor(value))) {
    throw std::invalid_argument(std::string("expected a ") + (count != nullptr ? "whole " : "") + "number from " +
                                shortest_text(low) + " to " + shortest_text(high));
  }
  if (count != nullptr) {
    cuts.*(*count) = static_cast<int>(value);
  } else {
    cuts.*std::get<float CkfCuts::*>(member) = static_cast<float>(value);
  }
}

}  // namespace fles
