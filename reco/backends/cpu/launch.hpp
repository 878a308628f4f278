#pragma once

#include "reco/exec/group.hpp"
#include "reco/exec/kernel.hpp"
#include "reco/exec/steps.hpp"

// Runs a stage on one CPU thread. This is compiled once for each instruction set, and the linker may keep any one
// copy of a function that those have in common. So everything here is inlined into a function named after its lanes.
namespace fles {

template <class L, class S>
__attribute__((flatten, noinline)) void run_on_cpu(const S& original, const Launch& launch) {
  if (*launch.stop != 0) return;
  const int begin = launch.items.begin == nullptr ? 0 : *launch.items.begin;
  const int end = launch.end();
  const S stage = original;  // A local copy cannot alias the arrays, so its members stay in registers.
  constexpr int kItems = L::kWidth * (WorksInSteps<S> ? kPacksAtOnce<L> : 1);
  const auto pack_at = [end](int first) { return Pack{first, end - first < kItems ? end - first : kItems}; };
  if constexpr (MakesList<S>) {
    Appender<true> out{0, stage.list.capacity, stage.list.offsets};
    for (int first = begin; first < end && out.next <= out.capacity; first += kItems) stage(L{}, pack_at(first), out);
    out.begin(end);
    *stage.list.size = out.next;
    if (out.next > out.capacity) *launch.stop = 1;
  } else if constexpr (WorksInGroups<S>) {
    typename S::Shared shared{};
    for (int item = begin; item < end; ++item) stage(L{}, Group<OneThread>{}, shared, item);
  } else if constexpr (WorksInLanes<S>) {
    for (int first = begin; first < end; first += kItems) stage(L{}, pack_at(first));
  } else {
    for (int item = begin; item < end; ++item) stage(item);
  }
}

}  // namespace fles
