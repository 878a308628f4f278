#include "services/transport/observer.hpp"

namespace fles::farm {

Observer::Observer(const Config& config, const std::string& metrics_url)
    : socket_(Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl, config.access.control)),
      timeout_ticks_(config.farm.give_up_s * kTicksPerSecond) {
  hello_.mutable_hello()->set_role(proto::ROLE_OBSERVER);
  hello_.mutable_hello()->set_endpoint(metrics_url);
}

void Observer::update(std::chrono::milliseconds timeout) {
  if (ticker_.due()) {
    ++silent_ticks_;
    // A restarted scheduler does not know its observers.
    if (!has_status_ || silent_ticks_ > 2) socket_.send(hello_);
  }
  socket_.wait(timeout);
  while (auto received = socket_.receive()) {
    if (!received->fault.empty()) throw proto::FormatError("from the scheduler, " + received->fault);
    if (!received->message.has_status()) continue;
    status_ = std::move(*received->message.mutable_status());
    has_status_ = true;
    has_started_ |= status_.state() == proto::Status::STATE_RUNNING;
    silent_ticks_ = 0;
  }
}

}  // namespace fles::farm
