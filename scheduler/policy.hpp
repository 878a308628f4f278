#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "scheduler/credit.hpp"
#include "scheduler/ledger.hpp"
#include "scheduler/slicer.hpp"

namespace fles::scheduler {

/// A source may read on until it has announced `hits` hits since the run began.
struct ReadOrder {
  std::size_t source;
  std::uint64_t hits;
};

/// A builder is to fetch a slice's hits from all sources.
struct BuildOrder {
  std::size_t builder;
  Slice slice;
};

/// A worker is to fetch a slice from its builder, and send the result to the slice's store.
struct ProcessOrder {
  std::size_t worker;
  std::size_t builder;
  Slice slice;
  std::uint32_t attempt;
};

/// A slice's result is durable: its builder may forget it, and the sources their hits in `unneeded`, if any.
struct ReleaseOrder {
  std::size_t builder;
  Slice slice;
  TimeRange unneeded;
};

using Order = std::variant<ReadOrder, BuildOrder, ProcessOrder, ReleaseOrder>;

struct Plan {
  WindowGrid grid;
  std::size_t sources = 1;
  std::optional<std::int64_t> slice_ns{};  ///< Unset: slices hold about as many hits as the workers prefer.
  std::uint64_t read_ahead_hits = 1;       ///< How far a source may run ahead of the slices.
  std::uint64_t bytes_per_hit = 1;
  std::int64_t digi_halo_ns = 0;  ///< What a run from digis needs beyond the halo of the grid.
};

/// Decides who does what. It has no sockets and no clock: tell it what happened, then ask it for orders.
///
/// A slice is cut, built, processed and committed. It holds credit at its builder and at its worker until the commit,
/// and is cut only when a worker will soon have room, which bounds the memory of every daemon.
class Policy {
 public:
  explicit Policy(const Plan& plan);

  /// Builders and workers may join at any time. Each kind is numbered from 0, in the order of joining.
  std::size_t add_builder(Credit credit);
  std::size_t add_worker(Credit credit, std::uint64_t preferred_hits);

  void announced(std::size_t source, const Announcement& announcement) { slicer_.announce(source, announcement); }
  /// A builder holds the slice, which has `bytes` with its halo. False, and no change, if that was not expected.
  bool built(std::uint64_t slice, std::uint64_t bytes);
  /// A store has made the result durable. False, and no change, for a repeat or an attempt that was never ordered.
  bool committed(std::uint64_t slice, std::uint32_t attempt);

  /// What follows from everything that has happened since the last call.
  [[nodiscard]] std::vector<Order> take_orders();

  [[nodiscard]] bool finished() const { return open_.empty() && slicer_.exhausted(); }
  [[nodiscard]] std::size_t open_slices() const { return open_.size(); }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

 private:
  enum class Stage { kCut, kBuilding, kBuilt, kProcessing };
  struct OpenSlice {
    Slice slice;
    std::uint64_t bytes;
    Stage stage = Stage::kCut;
    std::size_t builder = 0;
    std::size_t worker = 0;
    std::uint32_t attempt = 0;
  };
  /// Daemons of one kind, and the slices that wait for one of them.
  struct Pool {
    std::vector<Account> accounts;
    std::deque<std::uint64_t> waiting;
    std::size_t turn = 0;

    /// Charges the least busy daemon that has room. Equals take turns.
    std::optional<std::size_t> charge(std::uint64_t bytes);
  };

  void cut_slices();
  void assign_builders();
  void assign_workers();
  void grant_reading();
  [[nodiscard]] bool wants_slice() const { return open_.size() < worker_slots_ + builders_.accounts.size(); }

  Plan plan_;
  Slicer slicer_;
  Ledger ledger_;
  Pool builders_;
  Pool workers_;
  std::size_t worker_slots_ = 0;
  std::uint64_t target_hits_ = 0;
  std::vector<std::uint64_t> granted_hits_;
  std::map<std::uint64_t, OpenSlice> open_;
  std::vector<Order> orders_;
};

}  // namespace fles::scheduler
