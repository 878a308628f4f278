#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/flesnet/archive_fields.hpp"
#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// A producer draws one for each buffer that it makes, and writes it into the buffer's first kBufferHeadBytes.
using BufferId = std::array<char, 16>;
inline constexpr std::size_t kBufferHeadBytes = 4096;

/// Says where a timeslice lies in a buffer of shared memory. Places count bytes from the buffer's start.
struct WorkItem {
  BufferId buffer_id{};
  std::string buffer_name{};
  Timeslice timeslice{};  ///< Without components.
  std::vector<std::uint64_t> block_places{};
  /// One of these two has an entry for each block. flesnet's classic builder keeps the descriptors in the buffer.
  std::vector<ComponentDescriptor> descriptors{};
  std::vector<std::uint64_t> descriptor_places{};
  bool has_component_flags = false;
};

/// Throws Damage.
[[nodiscard]] WorkItem parse_work_item(std::string_view bytes);

/// For a timeslice whose blocks follow each other from `place`.
[[nodiscard]] std::string work_item_bytes(const BufferId& id, const std::string& buffer_name,
                                          const Timeslice& timeslice, std::uint64_t place);

/// Its payloads are views of `buffer`. Components that are bad, or lie outside it, are dropped and counted.
[[nodiscard]] Timeslice timeslice_in(std::string_view buffer, const WorkItem& item);

}  // namespace fles::io::flesnet
