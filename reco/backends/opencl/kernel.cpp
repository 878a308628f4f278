#include "reco/backends/opencl/kernel.hpp"

#include "reco/backends/opencl/printed_lanes.hpp"
#include "reco/tracking/kalman/fit.hpp"

namespace fles::opencl {
namespace {

using Fit = TrackFit<PrintedLanes>;

constexpr const char* kHead = R"(#pragma OPENCL FP_CONTRACT OFF
kernel void fit(global const float4* restrict stations, global const float4* restrict field,
                global const float4* restrict material,
                global const float4* restrict hits_from_none, global const int* restrict slots,
                global const float4* restrict hints, global float4* restrict out, int tracks) {
  const int track = get_global_id(0);
  if (track >= tracks) return;
)";

void print_store(Listing& listing, const FittedTrack<Fit::Real>& track) {
  constexpr int kQuads = kFields<FittedTrack> / 4;
  const auto fields = fields_of(track);
  for (int quad = 0; quad < kQuads; ++quad) {
    std::string values = fields[4 * quad].text();
    for (int i = 1; i < 4; ++i) values += ", " + fields[4 * quad + i].text();
    listing.print("out[track * " + literal(kQuads) + " + " + literal(quad) + "] = (float4)(" + values + ");");
  }
}

}  // namespace

std::string print_fit_kernel(const DetectorModel& model, const FitSettings& settings) {
  const DetectorView detector = model.view();
  const std::array<Measurement<float>, 1> hits{};
  std::vector<int> slots(kSlotsPerStation * model.stations.size());
  Listing listing;
  listing.stand_in(std::as_bytes(std::span(model.stations)), "stations");
  listing.stand_in(std::as_bytes(std::span(model.field)), "field");
  listing.stand_in(std::as_bytes(std::span(model.material)), "material");
  listing.stand_in(std::as_bytes(std::span(hits)), "hits");
  listing.stand_in(std::as_bytes(std::span(slots)), "slots");
  const std::array<FitHints<float>, 1> hints{};
  listing.stand_in(std::as_bytes(std::span(hints)), "hints");
  listing.print("global const float4* hits = hits_from_none + " + literal(kFields<Measurement> / 4) + ';');

  // This is TrackFit::run() with its loop left to the kernel, which halves both the text and most tracks' work.
  const Fit::Index track = Fit::Index::from("track");
  Fit fit(detector, settings, hits.data(), {slots.data(), static_cast<int>(slots.size())}, track,
          PrintedLanes::gather(hints.data(), track));
  const auto variable = [](const Fit::Real& start) { return Fit::Real::from(start.text()); };
  const Fit::Guess seed = fit.seed();
  const Fit::Guess guess{variable(seed.qp), variable(seed.middle_qp), variable(seed.hypothesis)};
  listing.print("for (int passes = 1;; ++passes) {");
  fit.pass(guess);
  Fit::Guess next = guess;
  const Fit::Mask again = fit.renew(next);
  listing.print("if (passes == " + literal(Fit::kMostPasses) + " || !" + again.text() + ") {");
  print_store(listing, fit.result());
  listing.print("return; }");
  for (const auto member : {&Fit::Guess::qp, &Fit::Guess::middle_qp, &Fit::Guess::hypothesis})
    listing.print((guess.*member).text() + " = " + (next.*member).text() + ';');
  listing.print("}");
  return kHead + listing.text() + "}\n";
}

}  // namespace fles::opencl
