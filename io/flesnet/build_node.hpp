#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/flesnet/losses.hpp"
#include "io/flesnet/records.hpp"
#include "reco/data/losses.hpp"

namespace fles::io::flesnet {

/// One of several readers of a run, which gets the timeslices whose index is `number` modulo `nodes`. It takes only
/// their cores, so that all nodes together have each microslice once.
class BuildNode {
 public:
  /// A live one says at once that it has nothing until its next turn, so that the others' data need not wait for that.
  BuildNode(std::uint32_t number, std::uint32_t nodes, bool is_live)
      : number_(number), nodes_(nodes), is_live_(is_live) {}

  /// Returns the timeslice without its overlaps, which lasts until the next call. Throws std::runtime_error if it is
  /// another node's. The others' timeslices are taken out of `counts`.
  [[nodiscard]] const Timeslice& enter(const Timeslice& timeslice, Losses& counts);
  /// Lets go of that timeslice's data, so that shared memory goes back to its producer before the next one comes.
  void release() {
    last_.components.clear();
    last_.owners.clear();
  }
  /// Turns the losses that a reader of all timeslices would have met since the last call into this node's.
  void correct(std::vector<Loss>& losses);
  /// No later timeslice of this node begins before this.
  [[nodiscard]] std::int64_t next_turn_ns() const { return next_turn_ns_; }

 private:
  std::uint32_t number_, nodes_;
  bool is_live_;
  Timeslice last_;
  bool has_begun_ = false;
  std::int64_t next_turn_ns_ = -kMaxTimeNs;
  std::vector<Loss> turns_of_others_;
};

}  // namespace fles::io::flesnet
