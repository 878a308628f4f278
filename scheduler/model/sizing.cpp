#include "scheduler/model/sizing.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fles::scheduler::model {
namespace {

/// The buffers' level varies by chance, so a farm that keeps up may have some arrears at any one time.
constexpr double kArrearsByChance = 5e-3;
/// Twice the nodes must take this much off what is missed, or something else is the limit.
constexpr double kLeastGain = 0.01;

double missed(const Forecast& forecast) { return forecast.loss + forecast.arrears; }

}  // namespace

bool keeps_up(const Forecast& forecast, const Goal& goal) {
  return forecast.loss <= goal.most_loss && missed(forecast) <= goal.most_loss + kArrearsByChance;
}

Forecast size_farm(Design design, int Nodes::*kind, const Goal& goal) {
  if (!(goal.most_load >= 0.01 && goal.most_load <= 1 && goal.most_loss >= 0 && goal.most_loss < 1)) {
    throw std::invalid_argument("the most load must be between 0.01 and 1, and the most loss at least 0 and below 1");
  }
  design.nodes.*kind = 1;
  validate(design);
  design.nodes.*kind = 0;
  const double demand = design.beam.mean_rate_hz() / goal.most_load / design.failures.availability();
  const double most_received = 1 / design.daemons.worker.seconds(design.costs.bytes(), 0);
  const double cpu = std::min(design.cpu_node_rate(), most_received);
  const double gpu = design.gpus_per_node * std::min(design.gpu_rate(), most_received);
  const double lacking = demand - design.nodes.cpu * cpu - design.nodes.gpu * gpu;
  const double least =
      std::max(std::ceil(lacking / (kind == &Nodes::cpu ? cpu : gpu)), design.nodes.all() == 0 ? 1.0 : 0.0);
  const int workers_each = kind == &Nodes::cpu ? 1 : design.gpus_per_node;
  const int most = (kMostDaemons - design.workers()) / workers_each;
  if (least > most) throw std::invalid_argument("this rate needs more nodes than a farm can have");
  const auto with = [&](int nodes) {
    design.nodes.*kind = nodes;
    return simulate(design);
  };

  int few = static_cast<int>(least);
  const Forecast smallest = with(few);
  Forecast best = smallest;
  while (!keeps_up(best, goal)) {
    few = best.nodes.*kind;
    const double before = missed(best);
    if (2 * few > most) return smallest;
    best = with(std::max(1, 2 * few));
    if (!keeps_up(best, goal) && missed(best) > before - kLeastGain) return smallest;
  }
  // The model is no more exact than half a percent.
  while (best.nodes.*kind - few > std::max(1, few / 200)) {
    const Forecast middle = with((few + best.nodes.*kind) / 2);
    if (keeps_up(middle, goal)) {
      best = middle;
    } else {
      few = middle.nodes.*kind;
    }
  }
  return best;
}

}  // namespace fles::scheduler::model
