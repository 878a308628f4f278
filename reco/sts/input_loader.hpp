#pragma once

#include <span>
#include <vector>

#include "reco/data/slice_input.hpp"
#include "reco/exec/buffer.hpp"
#include "reco/sts/input.hpp"

namespace fles {

struct LoadedInput {
  WordInput words;
  DigiInput digis;
  TimeRange range;  ///< The digis lie within it, but the words may not.
};

/// Hands the components of a slice to an executor. A GPU gets a copy of their bytes as they are.
class InputLoader {
 public:
  /// The cabling must outlive it.
  InputLoader(Executor& executor, const Cabling& cabling);

  /// All that may lie in `range`. It lasts until the next call. Throws std::invalid_argument if that is too much.
  [[nodiscard]] LoadedInput load(const SliceInput& slice, TimeRange range);

 private:
  void choose_words(std::span<const EpochWords> epochs, TimeRange range);
  void choose_digis(const DigisView& all, TimeRange range);
  void stage();

  Executor& executor_;
  const Cabling& cabling_;
  Buffer<std::byte> tables_;
  CablingView resident_cabling_;
  std::vector<WordRun> word_runs_;
  std::vector<DigiRun> digi_runs_;
  Mirror<std::byte> bytes_;
  Mirror<WordRun> sent_word_runs_;
  Mirror<DigiRun> sent_digi_runs_;
  Mirror<int> word_tiles_, digi_tiles_;
};

}  // namespace fles
