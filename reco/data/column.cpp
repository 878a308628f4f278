#include "reco/data/column.hpp"

// NOLINTBEGIN(bugprone-std-namespace-modification)
template class std::vector<char, fles::ColumnAllocator<char>>;
template class std::vector<std::byte, fles::ColumnAllocator<std::byte>>;
template class std::vector<float, fles::ColumnAllocator<float>>;
template class std::vector<std::int32_t, fles::ColumnAllocator<std::int32_t>>;
template class std::vector<std::int64_t, fles::ColumnAllocator<std::int64_t>>;
template class std::vector<std::uint8_t, fles::ColumnAllocator<std::uint8_t>>;
template class std::vector<std::uint16_t, fles::ColumnAllocator<std::uint16_t>>;
template class std::vector<std::uint32_t, fles::ColumnAllocator<std::uint32_t>>;
template class std::vector<std::uint64_t, fles::ColumnAllocator<std::uint64_t>>;
// NOLINTEND(bugprone-std-namespace-modification)
