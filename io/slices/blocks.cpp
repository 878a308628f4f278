#include "io/slices/blocks.hpp"

#include <algorithm>
#include <utility>

#include "io/slices/recycler.hpp"
#include "reco/data/column.hpp"

namespace fles::io {

BlockAllocator recycling_allocator() {
  return [recycler = Recycler<Column<std::byte>>()](std::size_t bytes) {
    const std::shared_ptr<Column<std::byte>> block = recycler.take();
    block->resize(bytes);
    return std::shared_ptr<std::byte>(block, block->data());
  };
}

std::byte* BlockFiller::make_room(std::size_t bytes, std::size_t alignment, std::vector<DataBlock>& owners) {
  filled_ = (filled_ + alignment - 1) / alignment * alignment;
  if (filled_ + bytes + kGuardBytes > size_) {
    const std::size_t size = (bytes + kGuardBytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    block_.reset();
    size_ = filled_ = 0;
    block_ = allocate_(size);
    size_ = size;
  }
  if (owners.empty() || owners.back().memory != block_) owners.push_back({block_, size_});
  return block_.get() + std::exchange(filled_, filled_ + bytes);
}

}  // namespace fles::io
