#pragma once

#include <cstddef>
#include <functional>

namespace fles::io {

/// More threads only contend for the page cache.
inline constexpr int kMostIoThreads = 8;

/// Gets an item, and the number of its thread, which is below kMostIoThreads.
using ItemWork = std::function<void(std::size_t item, int thread)>;

/// Does `work` for all items on up to so many threads, of which the caller's is one. The others are not those of the
/// reconstruction, which keeps them busy. If `in_order` is given, the same thread then calls that, once it has returned
/// for all earlier items. An exception ends the work, and is thrown again here.
void for_each_on_threads(std::size_t items, int threads, const ItemWork& work, const ItemWork& in_order = {});

}  // namespace fles::io
