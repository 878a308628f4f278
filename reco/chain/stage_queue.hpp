#pragma once

#include "reco/backends/executor.hpp"

namespace fles {

/// Queues the stages of one batch. `most` bounds their items, whose number only the executor's memory holds.
struct StageQueue {
  Executor& executor;
  int* stop;  ///< See Launch::stop.

  void operator()(const Stage& stage, Items items, int most) const { executor.run(stage, {items, most, stop}); }
  void operator()(const Stage& stage, const int* count, int most) const { (*this)(stage, {nullptr, count}, most); }
};

}  // namespace fles
