#include "io/slices/epochs.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace fles::io {

void Epochs::append(const Epochs& other, std::size_t begin, std::size_t end) {
  for (const EpochWords& epoch : std::span(other.rows).subspan(begin, end - begin)) {
    time_ns.push_back(epoch.time_ns);
    rows.push_back(epoch);
    words += epoch.count;
    const auto holds_it = [&](const DataBlock& block) { return block.holds(epoch.words, epoch.time_ns); };
    if (std::any_of(blocks.rbegin(), blocks.rend(), holds_it)) continue;
    const auto block = std::ranges::find_if(other.blocks, holds_it);
    if (block == other.blocks.end()) throw std::logic_error("raw words lie outside the blocks of their table");
    blocks.push_back(*block);
  }
}

bool Epochs::borrows() const {
  return std::ranges::any_of(blocks, [](const DataBlock& block) { return block.borrowed.has_value(); });
}

void Epochs::copy_borrowed(BlockFiller& filler) {
  const auto is_borrowed = [](const DataBlock& block) { return block.borrowed.has_value(); };
  std::vector<DataBlock> loans;
  std::ranges::copy_if(blocks, std::back_inserter(loans), is_borrowed);
  std::erase_if(blocks, is_borrowed);
  for (EpochWords& epoch : rows) {
    if (std::ranges::none_of(loans, [&](const DataBlock& loan) { return loan.holds(epoch.words, epoch.time_ns); }))
      continue;
    const std::size_t bytes = epoch.count * kBytesPerWord;
    epoch.words =
        static_cast<const std::byte*>(std::memcpy(filler.make_room(bytes, kBytesPerWord, blocks), epoch.words, bytes));
  }
}

void Epochs::clear() {
  time_ns.clear();
  rows.clear();
  blocks.clear();
  words = 0;
}

}  // namespace fles::io
