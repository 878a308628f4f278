#include "services/scheduler/calibration_loop.hpp"

#include "services/runtime/conditions.hpp"
#include "services/runtime/log.hpp"
#include "services/scheduler/control.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {

proto::Answer CalibrationLoop::obey(const proto::Control& control) {
  if (!settings_.is_on()) return answer_of(false, "the run has calibration.mode = \"off\"");
  if (control.command() == proto::Control::COMMAND_CALIBRATE) {
    pause_.reset();
    return answer_of(true, "a calibration is due; the scheduler's log tells when its proposal has come");
  }
  try {
    const auto from_ns = control.has_from_ns() ? std::optional(control.from_ns()) : std::nullopt;
    return answer_of(true, fmt::format("the proposal holds from {} ns on",
                                       run_.conditions().apply(from_ns, run_.opening(), policy_)));
  } catch (const std::exception& error) {
    return answer_of(false, error.what());
  }
}

std::optional<proto::CalibrationOrder> CalibrationLoop::answer(const proto::CalibrationQuery& query) {
  if (round_ != 0 && query.round() == round_ && query.end_case() != proto::CalibrationQuery::END_NOT_SET) finish(query);
  if (!settings_.is_on() || (pause_ && pause_->seconds() < settings_.every_s)) return std::nullopt;
  if (round_ == 0) round_ = draw_name();
  proto::CalibrationOrder order;
  order.set_round(round_);
  if (query.round() != round_) {
    proto::Opening& opening = *order.mutable_opening() = run_.opening();
    opening.clear_legend();
    opening.clear_provenance();
    if (const io::Conditions* const present = run_.conditions().at(policy_.slicer().first_free_ns()))
      *order.mutable_present() = encode(*present);
  } else if (const auto whole = policy_.latest_whole_slice()) {
    const Roster::Entry* const builder = roster_.find(proto::ROLE_BUILDER, whole->second);
    if (builder == nullptr) return order;
    order.mutable_slice()->set_number(whole->first.number);
    order.set_builder(whole->second);
    order.set_builder_endpoint(builder->hello.endpoint());
  }
  return order;
}

void CalibrationLoop::finish(const proto::CalibrationQuery& query) {
  // A fit gains a little on its own sample even where nothing has changed.
  constexpr double kLeastGain = 1.01;
  round_ = 0;
  pause_.emplace();
  if (query.has_failure()) return log::warning("The calibration has failed: {}", query.failure());
  const proto::CalibrationQuery::Proposal& proposal = query.proposal();
  try {
    run_.conditions().propose(proposal);
    log::record(fmt::format("A proposal has come, with which the tracks of its sample score {:.0f} in place of {:.0f}",
                            proposal.score_after(), proposal.score_before()));
    if (settings_.mode != "apply" || proposal.score_after() <= kLeastGain * proposal.score_before()) return;
    log::record(fmt::format("The proposal holds from {} ns on",
                            run_.conditions().apply(std::nullopt, run_.opening(), policy_)));
  } catch (const std::exception& error) {
    log::warning("The proposal cannot be used: {}", error.what());
  }
}

}  // namespace fles::farm
