#pragma once

#include "reco/exec/executor.hpp"

namespace fles {

/// Queues the stages of one batch. `most` bounds their items, whose number only the executor's memory holds.
struct StageQueue {
  Executor& executor;
  int* stop;  ///< See Launch::stop.

  template <class S>
  void operator()(const S& stage, Items items, int most) const {
    executor.run(stage, {items, most, stop});
  }
  template <class S>
  void operator()(const S& stage, const int* count, int most) const {
    (*this)(stage, {nullptr, count}, most);
  }
  /// For a number of items that the host knows.
  template <class S>
  void operator()(const S& stage, int count) const {
    (*this)(stage, {nullptr, nullptr}, count);
  }
};

}  // namespace fles
