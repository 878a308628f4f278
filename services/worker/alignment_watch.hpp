#pragma once

#include "calib/monitor.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {

/// Judges the alignment by a worker's first tracks, and anew twice a minute. One thread uses it.
class AlignmentWatch {
 public:
  void add(const std::shared_ptr<const Setup>& setup, const SliceInput& input, const SliceOutput& output,
           Figures& figures) {
    constexpr double kPauseSeconds = 30;
    if (setup != setup_) {
      monitor_.reset();
      setup_ = setup;
      figures.alignment.store(nullptr);
    }
    if (!monitor_) monitor_.emplace(*setup_, output.from_digis.has_value());
    if (monitor_->has_enough()) {
      if (clock_.seconds() < judged_at_seconds_ + kPauseSeconds) return;
      monitor_->start_anew();
    }
    monitor_->add(input, output);
    judged_at_seconds_ = clock_.seconds();
    // A verdict on a few new tracks must not replace one on many.
    const std::shared_ptr<const proto::Verdict> earlier = figures.alignment;
    if (!monitor_->has_enough() && monitor_->tracks() < (earlier ? earlier->tracks() + 1 : calib::kLeastTracksToJudge))
      return;
    const calib::Verdict verdict = monitor_->verdict();
    const auto message = std::make_shared<proto::Verdict>();
    message->set_text(verdict.text);
    message->set_finds_fault(verdict.finds_fault);
    message->set_tracks(verdict.tracks);
    figures.alignment = message;
  }

 private:
  std::shared_ptr<const Setup> setup_;
  std::optional<calib::AlignmentMonitor> monitor_;
  Stopwatch clock_;
  double judged_at_seconds_ = 0;
};

}  // namespace fles::farm
