#pragma once

#include "reco/exec/executor.hpp"

namespace fles {

/// For items that are mostly far fewer than their bound.
struct ItemGuess {
  int likely, most;
};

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
  template <class S>
  void operator()(const S& stage, Items items, ItemGuess guess) const {
    executor.run(stage, {items, guess.most, stop, smaller(guess.likely, guess.most)});
  }
  template <class S>
  void operator()(const S& stage, const int* count, ItemGuess guess) const {
    (*this)(stage, {nullptr, count}, guess);
  }
  /// For a number of items that the host knows.
  template <class S>
  void operator()(const S& stage, int count) const {
    (*this)(stage, {nullptr, nullptr}, count);
  }
};

}  // namespace fles
