#pragma once

// Lengths are in cm, times in ns, momenta and masses in GeV, and fields in tesla.
namespace fles {

inline constexpr float kLightSpeed = 29.9792458F;  ///< cm / ns
/// The curvature (1/cm) of a unit charge of 1 GeV in 1 T.
inline constexpr float kCurvaturePerTesla = 0.00299792458F;
inline constexpr float kPionMass = 0.13957F;

}  // namespace fles
