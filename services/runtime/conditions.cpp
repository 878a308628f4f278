#include "services/runtime/conditions.hpp"

#include <algorithm>
#include <ranges>

#include "io/files/file_error.hpp"
#include "io/flesnet/mapping.hpp"
#include "proto/time.hpp"
#include "reco/hit_finder.hpp"

namespace fles::farm {

proto::Conditions encode(const io::Conditions& conditions) {
  proto::Conditions message;
  message.set_checksum(conditions.checksum());
  message.set_name(conditions.name);
  *message.mutable_valid() = proto::encode(conditions.valid);
  message.set_setup(conditions.setup);
  message.set_mapping(conditions.mapping);
  return message;
}

io::Conditions decode(const proto::Conditions& message) {
  return {message.name(), {message.valid().begin_ns(), message.valid().end_ns()}, message.setup(), message.mapping()};
}

Mapping mapping_under(const io::Conditions& conditions, const Mapping& of_run) {
  // Digis that were unpacked before have their mapping in them.
  if (conditions.mapping.empty() || of_run.equipment.empty()) return of_run;
  return io::flesnet::parse_mapping(conditions.mapping, "the mapping of the conditions " + conditions.name);
}

Halos halos_under(const io::Conditions& conditions, const Setup& of_run, const Mapping& mapping, bool has_digis) {
  const auto demand = [&](bool holds, const char* cause) {
    if (!holds) throw io::FileError("the conditions " + conditions.name, cause);
  };
  const Setup setup = io::setup_under(conditions, of_run);
  demand(setup.station_count() == of_run.station_count(), "they have other stations than the run's setup");
  // An alignment of digis adds a table of their sensors.
  demand(of_run.sensors.empty() || setup.sensors.size() == of_run.sensors.size(),
         "they have other sensors than the run's setup");
  const WindowGrid own = window_grid(setup);
  demand(own.length_ns == window_grid(of_run).length_ns, "they need windows of another length than the run's setup");
  if (!has_digis) return {own.halo_ns, 0};
  const Mapping cabling = mapping_under(conditions, mapping);
  demand(std::ranges::equal(std::views::keys(cabling.equipment), std::views::keys(mapping.equipment)),
         "they have other links than the run's mapping");
  return {own.halo_ns, digi_halo_ns(setup) + (cabling.equipment.empty() ? 0 : cabling.reach_ns())};
}

ConditionedPipeline::ConditionedPipeline(const Setup& setup, Mapping mapping, Make make,
                                         std::unique_ptr<Pipeline> first)
    : of_run_(std::make_shared<const Setup>(setup)),
      mapping_(std::move(mapping)),
      make_(std::move(make)),
      setup_(of_run_),
      pipeline_(first ? std::move(first) : make_(setup, mapping_)) {}

std::shared_ptr<const Setup> ConditionedPipeline::prepare(const io::Conditions* conditions) {
  const bool is_same = conditions == nullptr ? !conditions_ : conditions_ && conditions_->valid == conditions->valid;
  if (is_same && pipeline_) return setup_;
  for (int count = under_way_; count > 0; count = under_way_) under_way_.wait(count);
  pipeline_.reset();
  conditions_ = conditions == nullptr ? std::nullopt : std::optional(*conditions);
  setup_ = conditions == nullptr ? of_run_ : std::make_shared<const Setup>(io::setup_under(*conditions, *of_run_));
  pipeline_ = make_(*setup_, conditions == nullptr ? mapping_ : mapping_under(*conditions, mapping_));
  return setup_;
}

void ConditionedPipeline::submit(const io::Conditions* conditions, SliceInput slice,
                                 std::function<void(std::future<SliceOutput>)> done) {
  prepare(conditions);
  ++under_way_;
  // It counts down however the slice ends.
  std::shared_ptr<void> token(nullptr, [this](void* /*nothing*/) {
    --under_way_;
    under_way_.notify_all();
  });
  pipeline_->submit(std::move(slice),
                    [token = std::move(token), done = std::move(done)](std::future<SliceOutput> output) mutable {
                      done(std::move(output));
                      token.reset();
                    });
}

std::future<SliceOutput> ConditionedPipeline::submit(const io::Conditions* conditions, SliceInput slice) {
  const auto promise = std::make_shared<std::promise<SliceOutput>>();
  std::future<SliceOutput> future = promise->get_future();
  submit(conditions, std::move(slice), [promise](std::future<SliceOutput> output) {
    try {
      promise->set_value(output.get());
    } catch (...) {
      promise->set_exception(std::current_exception());
    }
  });
  return future;
}

}  // namespace fles::farm
