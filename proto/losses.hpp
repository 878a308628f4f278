#pragma once

#include <vector>

#include "proto/header.hpp"
#include "proto/results.pb.h"
#include "proto/time.hpp"
#include "reco/data/losses.hpp"

namespace fles::proto {

using LossList = google::protobuf::RepeatedPtrField<InputLoss>;

inline void append(LossList& list, const std::vector<Loss>& losses) {
  for (const Loss& loss : losses) {
    InputLoss& message = *list.Add();
    *message.mutable_time() = encode(loss.time);
    message.set_effect(static_cast<std::uint32_t>(loss.effect));
    message.set_reason(loss.reason);
    message.set_link(loss.link);
    message.set_amount(loss.amount);
  }
}

/// Throws FormatError.
[[nodiscard]] inline std::vector<Loss> decode(const LossList& list) {
  std::vector<Loss> losses;
  for (const InputLoss& message : list) {
    losses.push_back({decode(message.time()), static_cast<Loss::Effect>(message.effect()), message.reason(),
                      message.link(), message.amount()});
    if (message.effect() > static_cast<std::uint32_t>(Loss::Effect::kMissing) || !losses.back().is_valid())
      throw FormatError("a loss makes no sense");
  }
  return losses;
}

}  // namespace fles::proto
