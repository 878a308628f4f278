// Measures each primary's azimuth against the event plane, and keeps the events with much transverse momentum.

#include <cmath>
#include <numbers>

#include "reco/analysis.hpp"

namespace {

class Flow final : public fles::Analysis {
 public:
  explicit Flow(const fles::Booking& booking)
      : sum_pt_(booking.event_column("sum_pt")),
        azimuth_(booking.track_column("azimuth")),
        opening_(booking.candidate_column("opening_angle")),
        azimuths_(booking.histogram("azimuth")),
        sums_(booking.histogram("sum_pt")),
        line_(booking.line("high-sum-pt")),
        least_sum_pt_(booking.parameter("least_sum_pt")),
        forward_slope_(1 / std::sinh(booking.menu().events.subevent_eta)) {}

  void process(fles::AnalysedEvent& found) override {
    const fles::QVectors& forward = found.event.forward;
    const double plane = std::atan2(forward.q1y, forward.q1x);
    double sum_pt = 0;
    for (const fles::EventTrack& track : found.tracks) {
      const fles::TrackAtVertex& p = track.at_vertex;
      if (p.primary == 0) continue;
      sum_pt += std::hypot(p.px, p.py);
      // A forward track has helped to fix the plane.
      if (std::hypot(p.px, p.py) < forward_slope_ * p.pz) continue;
      const double azimuth = std::remainder(std::atan2(p.py, p.px) - plane, 2 * std::numbers::pi);
      track.set(azimuth_, azimuth);
      found.fill(azimuths_, azimuth);
    }
    for (const fles::EventCandidate& candidate : found.candidates) {
      const fles::DecayDaughter& a = candidate.daughters[0];
      const fles::DecayDaughter& b = candidate.daughters[1];
      candidate.set(opening_, std::atan2(std::hypot(a.py * b.pz - a.pz * b.py, a.pz * b.px - a.px * b.pz,
                                                    a.px * b.py - a.py * b.px),
                                         a.px * b.px + a.py * b.py + a.pz * b.pz));
    }
    found.set(sum_pt_, sum_pt);
    found.fill(sums_, sum_pt);
    if (sum_pt >= least_sum_pt_) found.accept(line_);
  }

 private:
  fles::EventColumn sum_pt_;
  fles::TrackColumn azimuth_;
  fles::CandidateColumn opening_;
  fles::HistogramId azimuths_, sums_;
  fles::LineId line_;
  double least_sum_pt_;
  double forward_slope_;
};

}  // namespace

FLES_ANALYSIS(Flow)
