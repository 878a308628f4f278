#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "io/slices/stream.hpp"
#include "scheduler/loss_log.hpp"
#include "scheduler/slicer.hpp"

namespace fles::farm {

/// Cuts a stream into slices within one process, just as a farm's scheduler would.
class SliceReader {
 public:
  /// Of the plan, the grid, the digis' halo and the length count. Without a length, a slice has about so many `rows`.
  SliceReader(io::Stream& stream, const scheduler::Plan& plan, std::uint64_t rows);

  /// From now on it also appends the stream's losses to these, which must outlive it.
  void copy_losses_to(std::vector<Loss>& losses) { copy_ = &losses; }

  /// Nothing after the last. A slice owns its data.
  [[nodiscard]] std::optional<SliceInput> next();

 private:
  void read_piece();

  io::Stream& stream_;
  scheduler::Plan plan_;
  std::uint64_t rows_;
  scheduler::Slicer slicer_;
  scheduler::LossLog losses_;
  std::vector<Loss>* copy_ = nullptr;
  std::deque<std::shared_ptr<const io::Piece>> pieces_;
};

}  // namespace fles::farm
