#pragma once

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

#include "reco/data/losses.hpp"

// A Loss to and from the fields of fles.Loss.
namespace fles::python {

using LossFields = std::tuple<std::int64_t, std::int64_t, std::string, std::string, std::int32_t, std::uint64_t>;

/// In the order of Loss::Effect.
inline constexpr std::array<std::string_view, 5> kEffectNames{"count", "incomplete", "unsearched", "not_offered",
                                                              "missing"};

[[nodiscard]] inline LossFields fields_of_loss(const Loss& loss) {
  return {loss.time.begin_ns, loss.time.end_ns, std::string(kEffectNames.at(static_cast<std::size_t>(loss.effect))),
          loss.reason,        loss.link,        loss.amount};
}

[[nodiscard]] inline Loss loss_of(const LossFields& fields) {
  const auto& [begin_ns, end_ns, effect, reason, link, amount] = fields;
  const auto* const name = std::ranges::find(kEffectNames, effect);
  if (name == kEffectNames.end()) throw std::invalid_argument("'" + effect + "' is no effect of a loss");
  Loss loss{{begin_ns, end_ns}, static_cast<Loss::Effect>(name - kEffectNames.begin()), reason, link, amount};
  if (!loss.is_valid())
    throw std::invalid_argument(
        "the loss '" + reason +
        "' must end after it begins, and have a reason of small letters and '_' and a link from -1 to 65535");
  return loss;
}

}  // namespace fles::python
