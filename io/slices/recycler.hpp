#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace fles::io {

/// Lends containers that keep their capacity, because fresh memory costs a page fault every 4 kB. They come back by
/// themselves, on any thread, and may outlive it.
template <class Container>
class Recycler {
 public:
  /// An empty one.
  [[nodiscard]] std::shared_ptr<Container> take() const {
    std::unique_lock lock(spare_->mutex);
    if (spare_->containers.empty()) {
      // So that the way back needs no memory.
      spare_->containers.reserve(++spare_->made);
      spare_->containers.push_back(std::make_unique<Container>());
    }
    Container* const container = spare_->containers.back().release();
    spare_->containers.pop_back();
    lock.unlock();
    return {container, [spare = spare_](Container* used) {
              used->clear();
              const std::scoped_lock guard(spare->mutex);
              spare->containers.emplace_back(used);
            }};
  }

 private:
  struct Spare {
    std::mutex mutex;
    std::vector<std::unique_ptr<Container>> containers;
    std::size_t made = 0;
  };

  std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

}  // namespace fles::io
