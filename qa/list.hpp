#pragma once

#include <memory_resource>
#include <vector>

namespace fles::qa {

/// A list that grows with the set. The command keeps those on the disk, through io::DiskMemory.
template <class T>
using List = std::pmr::vector<T>;

}  // namespace fles::qa
