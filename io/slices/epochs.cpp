#include "io/slices/epochs.hpp"

#include <algorithm>
#include <stdexcept>

namespace fles::io {

void Epochs::append(const Epochs& other, std::size_t begin, std::size_t end) {
  for (const EpochWords& epoch : std::span(other.rows).subspan(begin, end - begin)) {
    time_ns.push_back(epoch.time_ns);
    rows.push_back(epoch);
    words += epoch.count;
    const auto holds_it = [&](const DataBlock& block) { return block.holds(epoch.words); };
    if (std::any_of(blocks.rbegin(), blocks.rend(), holds_it)) continue;
    const auto block = std::ranges::find_if(other.blocks, holds_it);
    if (block == other.blocks.end()) throw std::logic_error("raw words lie outside the blocks of their table");
    blocks.push_back(*block);
  }
}

void Epochs::clear() {
  time_ns.clear();
  rows.clear();
  blocks.clear();
  words = 0;
}

}  // namespace fles::io
