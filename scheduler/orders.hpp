#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "scheduler/ledger.hpp"
#include "scheduler/slice.hpp"

// What the policy asks of the daemons. Any order may be lost or come twice.
namespace fles::scheduler {

/// A source is to read until `needed_until_ns`, and on until it is its read-ahead beyond `cut_until_ns`.
struct ReadOrder {
  Id source;
  std::int64_t announced_until_ns;  ///< As the policy knows it.
  std::int64_t needed_until_ns;
  std::int64_t cut_until_ns;
  std::vector<TimeRange> unneeded;  ///< The source may forget these hits, or skip them.
  /// The first order to a source that has joined, and each periodic one. The source is to announce what follows
  /// `announced_until_ns`, even if it has done so before.
  bool again;
};

/// A builder is to fetch a slice's hits from all sources but the missing ones.
struct BuildOrder {
  Id builder;
  Slice slice;
};

/// A worker is to fetch a slice from its builder, and send the result to a store.
struct ProcessOrder {
  Id worker;
  Id builder;
  Slice slice;
  std::uint32_t attempt;
  Id store;
};

/// A store is to record that a slice has no result. With `builder`, that sends the record, and the hits with it.
struct AbandonOrder {
  std::optional<Id> builder;
  Slice slice;
  Reason reason;
  std::uint32_t attempts;
  std::optional<Id> worker;  ///< The last that had it.
  Id store;
};

/// A builder may forget a slice.
struct ReleaseOrder {
  Id builder;
  std::uint64_t slice;
};

/// A worker need not finish a slice.
struct CancelOrder {
  Id worker;
  std::uint64_t slice;
};

/// A draining worker has finished its slices. The policy has forgotten it.
struct DismissOrder {
  Id worker;
};

using Order = std::variant<ReadOrder, BuildOrder, ProcessOrder, AbandonOrder, ReleaseOrder, CancelOrder, DismissOrder>;

}  // namespace fles::scheduler
