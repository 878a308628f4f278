#pragma once

// Lengths are in cm, times in ns, momenta and masses in GeV, and fields in tesla.
namespace fles {

inline constexpr float kLightSpeed = 29.9792458F;  ///< cm / ns
/// The curvature (1/cm) of a unit charge of 1 GeV in 1 T.
inline constexpr float kCurvaturePerTesla = 0.00299792458F;
/// What it takes to free an electron in silicon.
inline constexpr float kKevPerElectron = 3.62e-3F;

// GeV
inline constexpr float kPionMass = 0.139570F;
inline constexpr float kKaonMass = 0.493677F;
inline constexpr float kProtonMass = 0.938272F;
inline constexpr float kDeuteronMass = 1.875613F;
inline constexpr float kTritonMass = 2.808921F;
inline constexpr float kHelium3Mass = 2.808392F;
inline constexpr float kHelium4Mass = 3.727379F;

}  // namespace fles
