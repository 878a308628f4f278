#include "io/flesnet/records.hpp"

#include <isa-l/crc.h>
#include <iterator>

namespace fles::io::flesnet {

void Timeslice::unite(Timeslice other) {
  std::ranges::move(other.components, std::back_inserter(components));
  std::ranges::move(other.owners, std::back_inserter(owners));
  components_dropped += other.components_dropped;
  flags |= other.flags;
}

std::uint32_t crc32c(std::string_view bytes, std::uint32_t before) {
  constexpr std::size_t kLargestStep = std::size_t{1} << 30;  // ISA-L counts in an int.
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    const std::string_view step = bytes.substr(0, kLargestStep);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(step.data()));
    state = crc32_iscsi(data, static_cast<int>(step.size()), state);
    bytes.remove_prefix(step.size());
  }
  return ~state;
}

bool crc_holds(const Microslice& microslice) {
  return (microslice.descriptor.flags & MicrosliceDescriptor::kCrcValid) == 0 ||
         crc32c(microslice.payload) == microslice.descriptor.crc;
}

std::string hex(std::uint32_t value, int digits) {
  std::string text = "0x";
  while (digits-- > 0) text += "0123456789abcdef"[(value >> (4 * digits)) % 16];
  return text;
}

}  // namespace fles::io::flesnet
