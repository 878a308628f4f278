#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "reco/exec/stage.hpp"

namespace fles {

template <class S>
concept MakesList = requires(S stage) {
  stage.list;
};
template <class S>
concept WorksInLanes = S::kInLanes;
template <class S>
concept WorksInGroups = S::kGroupThreads >
0;

/// What a stage is compiled for.
enum class Isa : std::size_t { kScalar, kSse2, kAvx2, kAvx512, kCuda };

/// A GPU's stream and scratch memory. Only its back end knows more.
struct DeviceQueue;

/// One stage on its items.
struct Launch {
  Items items;
  int most_items;  ///< A bound that the host knows.
  int* stop;       ///< Once this is not zero, stages get no items. A list that overflows sets it.
  /// A guess, to size the launch. A GPU that started a thread for all that there may be would spend its time on that.
  int likely_items = most_items;

  [[nodiscard]] FLES_INLINE int end() const { return items.end == nullptr ? most_items : *items.end; }
};

/// The compiled code of one type of stage.
struct Kernel {
  using Code = void (*)(const void* stage, const Launch& launch, const DeviceQueue* queue);

  std::string_view name;
  bool makes_list;
  std::array<Code, static_cast<std::size_t>(Isa::kCuda) + 1> codes;  ///< Null where this build has none.

  [[nodiscard]] Code code_for(Isa isa) const { return codes[static_cast<std::size_t>(isa)]; }
};

/// FLES_KERNEL defines it, in the file of the stage's algorithm under backends/kernels/.
template <class S>
const Kernel& kernel_of();

/// A stage of one item that makes a single call for a result: `call(L{})`.
template <class Call>
struct SingleCall {
  static constexpr bool kInLanes = true;
  using Result = decltype(std::declval<Call>()(OneLane<float>{}));
  Call call;
  Result* result;

  template <class L>
  FLES_INLINE void operator()(L lanes, Pack /*pack*/) const {
    if constexpr (std::is_void_v<Result>) {
      call(lanes);
    } else {
      *result = call(lanes);
    }
  }
};

/// One instruction set of the CPU. It runs a stage at once on the calling thread, for algorithms that the host steers.
struct CpuCode {
  std::string_view name;
  int lanes;
  Isa isa;

  /// Returns whether the stage's list, if it makes one, had room.
  template <class S>
  bool operator()(const S& stage, std::size_t items) const {
    const auto end = static_cast<int>(items);
    int stop = 0;
    kernel_of<S>().code_for(isa)(&stage, {{nullptr, &end}, end, &stop}, nullptr);
    return stop == 0;
  }

  template <class Call, class Result = typename SingleCall<Call>::Result>
  Result call(const Call& arguments) const {
    if constexpr (std::is_void_v<Result>) {
      (*this)(SingleCall<Call>{arguments, nullptr}, 1);
    } else {
      Result result;
      (*this)(SingleCall<Call>{arguments, &result}, 1);
      return result;
    }
  }
};

}  // namespace fles
