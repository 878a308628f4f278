#include "io/flesnet/build_node.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace fles::io::flesnet {

const Timeslice& BuildNode::enter(const Timeslice& timeslice, Losses& counts) {
  const auto refuse = [&](const std::string& cause) {
    throw std::runtime_error("build node " + std::to_string(number_) + " of " + std::to_string(nodes_) +
                             " has got timeslice " + std::to_string(timeslice.index) + cause);
  };
  if (!timeslice.has_index) refuse(", which is a microslice");
  if (timeslice.index % nodes_ != number_)
    refuse(", which is that of node " + std::to_string(timeslice.index % nodes_) + "; list the nodes in their order");
  const TimeRange core = timeslice.core;
  const bool has_time = core.begin_ns < core.end_ns;
  if (has_time && core.begin_ns < next_turn_ns_) refuse(" ahead of its turn; timeslices must have one length");
  if (std::exchange(has_begun_, true) && timeslice.index > last_.index) {
    const std::uint64_t steps = timeslice.index - last_.index;
    counts.timeslices_missing -= steps - steps / nodes_;
  }

  last_ = timeslice;
  for (Component& component : last_.components) {
    std::erase_if(component.microslices,
                  [&](const Microslice& each) { return !core.contains(as_time(each.descriptor.idx)); });
  }
  if (is_live_ && has_time && nodes_ > 1) {
    const std::int64_t length_ns = std::min(core.end_ns - core.begin_ns, (kMaxTimeNs - core.end_ns) / nodes_);
    next_turn_ns_ = core.end_ns + length_ns * (nodes_ - 1);
    turns_of_others_.push_back({{core.end_ns, next_turn_ns_}, Loss::Effect::kNotOffered, kNoInput});
  }
  return last_;
}

void BuildNode::correct(std::vector<Loss>& losses) {
  const std::int64_t length_ns = std::max<std::int64_t>(last_.core.end_ns - last_.core.begin_ns, 1);
  std::vector<Loss> more = std::exchange(turns_of_others_, {});
  for (Loss& loss : losses) {
    if (loss.reason != "timeslices_missing") continue;
    // The estimate of what did not come is left to this node's own timeslices in the gap.
    const auto absent = static_cast<std::uint64_t>((loss.time.end_ns - loss.time.begin_ns) / length_ns);
    const std::uint64_t words = std::exchange(loss.amount, 0);
    if (absent < nodes_) continue;
    const std::int64_t own_ns = loss.time.begin_ns + length_ns * (nodes_ - 1);
    more.push_back({{own_ns, loss.time.end_ns}, loss.effect, loss.reason, kNoLink, words / absent * (absent / nodes_)});
    loss.time.end_ns = own_ns;
  }
  std::erase_if(losses, [](const Loss& loss) { return loss.time.begin_ns == loss.time.end_ns; });
  losses.insert(losses.end(), more.begin(), more.end());
}

}  // namespace fles::io::flesnet
