// An analysis that counts events, and fails on the one at a given time.

#include <csignal>
#include <stdexcept>

#include "reco/analysis.hpp"

namespace {

class Faulty final : public fles::Analysis {
 public:
  explicit Faulty(const fles::Booking& booking)
      : tracks_(booking.histogram("tracks")),
        ns_(booking.parameter("ns")),
        crashes_(booking.parameter("crashes") != 0) {}

  void process(fles::AnalysedEvent& found) override {
    found.fill(tracks_, found.event.tracks);
    if (static_cast<double>(found.event.time_ns) != ns_) return;
    if (crashes_) static_cast<void>(std::raise(SIGKILL));
    throw std::runtime_error("=this one is too odd");
  }

 private:
  fles::HistogramId tracks_;
  double ns_;
  bool crashes_;
};

}  // namespace

FLES_ANALYSIS(Faulty)
