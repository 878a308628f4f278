#pragma once

#include <array>
#include <span>

#include "reco/exec/arena.hpp"
#include "reco/exec/transfers.hpp"
#include "reco/kfparticle/daughters.hpp"

namespace fles {

/// In the executor's memory.
struct FoundDecays {
  DecayCandidates candidates;
  Table<std::uint64_t> stored;  ///< Rows of those, in order of event and channel. Their upper halves are the events.
};

/// Runs the searches on all events of a batch at once, a generation at a time.
class DecayFinder {
 public:
  /// The volume is in the executor's memory.
  DecayFinder(Executor& executor, const VolumeView& volume, std::span<const Search> searches,
              const EventSettings& settings, const FitSettings& fit, const LeptonIdentification& leptons);

  /// Flags the events that meet a budget, and adds to the cut flows. The result lasts until the next call.
  [[nodiscard]] FoundDecays find(const EventBatch& batch, std::uint64_t* cut_flows);

  [[nodiscard]] const SearchTables& tables() const { return tables_; }

 private:
  struct Counts {
    int stop, listed, fits;
  };

  /// Calls `attempt(list, is_retry)` with more and more room until the list fits, and returns its size.
  template <class Attempt>
  int list_within(int& room, const Attempt& attempt);
  [[nodiscard]] List list_of(int capacity, int* offsets = nullptr) const {
    return {offsets, &counts_->listed, capacity};
  }

  void measure_tracks();
  void list_mothers(const Generation& generation);
  [[nodiscard]] int list_daughters(const Generation& generation, int searches);
  [[nodiscard]] Table<DaughterSet> combine(const Generation& generation, int searches, int daughters);
  void fit(const Generation& generation, Table<DaughterSet> sets);

  Executor& executor_;
  Buffer<std::byte> table_block_;
  SearchTables tables_;
  FitSettings fit_;
  LeptonIdentification leptons_;
  Tally<Counts> tally_;
  Counts* counts_;
  Arena batch_arena_, mother_arena_, daughter_arena_, fit_arena_;
  RowSorter sorter_;
  std::array<Buffer<DaughterSet>, 2> sets_;
  GrowingBuffer<DecayCandidate> candidates_;
  GrowingBuffer<int> candidate_tracks_;
  GrowingBuffer<DecayDaughter> candidate_daughters_;
  int mother_room_ = 0, daughter_room_ = 0, set_room_ = 0;  ///< The most that any batch has needed.

  // Of the current batch.
  DecayContext context_;
  Point<float>* vertices_ = nullptr;
  Table<std::uint64_t> usable_by_group_{};
  MothersAsDaughters mothers_{};
  Daughters daughters_{};
};

}  // namespace fles
