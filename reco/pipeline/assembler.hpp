#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "reco/data/tracks.hpp"

namespace fles {

/// Joins the tracks of numbered batches, which finish in any order, into one result. The threads that deliver them do
/// the copying, while others still reconstruct. None waits for an earlier batch.
class Assembler {
 public:
  /// Empties `result`, which is to get the tracks of about `hits` hits.
  void start(Tracks& result, std::size_t hits);

  /// An empty piece for a batch to fill, with the memory of an earlier one.
  [[nodiscard]] Tracks blank();
  /// Batches count from 0.
  void deliver(std::size_t number, Tracks piece);
  /// Copies a piece whose place is known, if there is one. After the last delivery, call it until there is none.
  bool copy_one();

 private:
  struct Placed {
    Tracks piece;
    std::size_t first_track, first_hit_id;
  };

  void place(Tracks piece);
  template <class T>
  void extend(Column<T>& column, T*& data, std::size_t more);

  std::mutex mutex_;
  std::shared_mutex memory_;  ///< Shared while copying into the result, exclusive while moving it.
  Tracks* result_ = nullptr;
  Track* tracks_ = nullptr;  ///< The result's, for use without `mutex_`.
  std::uint64_t* hit_ids_ = nullptr;
  std::size_t expected_hits_ = 0;
  std::size_t next_ = 0;
  std::map<std::size_t, Tracks> early_;
  std::vector<Placed> placed_;
  std::vector<Tracks> spare_;
};

}  // namespace fles
