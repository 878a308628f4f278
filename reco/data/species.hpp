#pragma once

#include <cstdint>

namespace fles {

/// What a track may be, as particle identification has it: any of these, joined with `|`.
enum Species : std::uint16_t {
  kElectron = 1 << 0,
  kMuon = 1 << 1,
  kPion = 1 << 2,
  kKaon = 1 << 3,
  kProton = 1 << 4,
  kDeuteron = 1 << 5,
  kTriton = 1 << 6,
  kHelium3 = 1 << 7,
  kHelium4 = 1 << 8,
  kUnidentified = 0xFFFF,
};

inline constexpr std::uint16_t kNuclei = kDeuteron | kTriton | kHelium3 | kHelium4;

}  // namespace fles
