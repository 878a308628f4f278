#pragma once

#include <vector>

#include "io/flesnet/losses.hpp"
#include "io/flesnet/records.hpp"
#include "io/flesnet/sts_words.hpp"
#include "reco/data/slice_input.hpp"
#include "reco/sts/cabling.hpp"

// From a microslice to epochs, and from those to digis. Each step counts what it leaves out.
namespace fles::io::flesnet {

/// Whether it is the STS's, in the format that can be unpacked.
[[nodiscard]] bool has_known_format(const MicrosliceDescriptor& descriptor, Losses& losses);
/// Appends the epochs of a microslice of that format, if it is sound. Returns the name of its fault, or null.
const char* split_checked(const Microslice& microslice, std::vector<EpochWords>& epochs, Losses& losses);

[[nodiscard]] inline Word word_of(const EpochWords& epoch, std::size_t place) {
  return load<Word>({reinterpret_cast<const char*>(epoch.words), epoch.count * sizeof(Word)}, place);
}

/// Appends the digis at their absolute times, in the order of the words.
void unpack(const EpochWords& epoch, const Cabling& cabling, std::vector<Digi>& digis, Losses& losses);
/// All three steps.
void unpack(const Microslice& microslice, const Cabling& cabling, std::vector<Digi>& digis, Losses& losses);

}  // namespace fles::io::flesnet
