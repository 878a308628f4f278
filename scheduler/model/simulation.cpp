#include "scheduler/model/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <random>
#include <stdexcept>
#include <unordered_map>

#include "scheduler/model/event_queue.hpp"
#include "scheduler/policy.hpp"

namespace fles::scheduler::model {
namespace {

constexpr double kSecondsPerHour = 3600;
constexpr double kTickSeconds = 0.05;
/// A slice is so much work for the fastest node, and at most so much beam, unless its size is given.
constexpr double kSliceSeconds = 0.1;
constexpr double kMostSliceBytes = 2e9;
/// Of their links, in a spill, unless their number is given.
constexpr double kBuilderLoad = 0.6;
/// Keeps the slices at the two ends of the measurement from mattering.
constexpr double kLeastSlices = 5000;
constexpr double kMostSlices = 1e7;
constexpr double kMostBeamSeconds = 1e6;
constexpr std::uint64_t kAnyBytes = std::numeric_limits<std::uint64_t>::max() / 2;

/// One direction of a link. Transfers take turns.
class Link {
 public:
  explicit Link(double gbps) : bytes_per_s_(gbps * 1e9 / 8) {}

  /// Returns when the last byte has passed.
  double carry(double bytes, double now) {
    booked_s_ += bytes / bytes_per_s_;
    return free_at_ = std::max(free_at_, now) + bytes / bytes_per_s_;
  }
  /// For how long it has been in use since the last call.
  double take_busy_seconds(double now) {
    const double ahead_s = std::max(0.0, free_at_ - now);
    return std::exchange(booked_s_, ahead_s) - ahead_s;
  }

 private:
  double bytes_per_s_;
  double free_at_ = 0;
  double booked_s_ = 0;
};

/// The figures that a design leaves open.
struct Layout {
  explicit Layout(const Design& design) {
    const Beam& beam = design.beam;
    const double cpu = design.cpu_node_rate();
    const double gpu = design.gpu_node_rate();
    const double fastest = std::max(design.nodes.cpu > 0 ? cpu : 0, design.nodes.gpu > 0 ? gpu : 0);
    const double slowest = std::min(design.nodes.cpu > 0 ? cpu : gpu, design.nodes.gpu > 0 ? gpu : cpu);
    const double usual =
        std::min(kSliceSeconds * std::min(fastest, beam.rate_hz), kMostSliceBytes / design.costs.bytes());
    slice_collisions = design.slice_collisions.value_or(std::max(1.0, usual));
    slice_ns = std::llround(1e9 * slice_collisions / beam.rate_hz);

    const double gbps = beam.rate_hz * design.costs.bytes() * 8e-9;
    const int sub_farms = design.network.sub_farms;
    const double each = std::ceil(gbps / design.network.builder_gbps / kBuilderLoad / sub_farms);
    builders = design.network.builders.value_or(static_cast<int>(std::min(each * sub_farms, 1e5)));

    const auto in_periods = [&](double time) {
      return beam.pause_s > 0 ? std::ceil(time / beam.period_s()) * beam.period_s() : time;
    };
    warm_up_s = in_periods(std::max(2.0, 4 * design.slots * slice_collisions / slowest));
    seconds =
        in_periods(design.seconds.value_or(std::max(10.0, kLeastSlices * slice_collisions / beam.mean_rate_hz())));
    const double all_s = warm_up_s + seconds;
    if (const double slices = all_s * beam.rate_hz / slice_collisions;
        slices > kMostSlices || all_s > kMostBeamSeconds) {
      throw std::invalid_argument(fmt::format(
          "{:g} s of beam in {:g} slices are too much to simulate; choose another slice size or fewer seconds", all_s,
          slices));
    }
  }

  double slice_collisions;
  std::int64_t slice_ns;
  int builders;
  double warm_up_s;
  double seconds;
};

Plan plan_of(const Design& design, const Layout& layout) {
  Plan plan{.grid = {layout.slice_ns, 0},
            .sources = static_cast<std::size_t>(design.network.sources),
            .slice_ns = layout.slice_ns,
            .bytes_per_hit = static_cast<std::uint64_t>(design.costs.bytes_per_hit)};
  plan.backlog_hits = backlog_within(static_cast<std::uint64_t>(design.buffer_gb * 1e9), plan.bytes_per_hit);
  return plan;
}

/// A slice is one window, and every source has the same share of it. No message is lost, so repeated orders are
/// ignored.
class Simulation {
 public:
  explicit Simulation(const Design& design)
      : design_(design),
        layout_(design),
        policy_(plan_of(design, layout_)),
        beam_dice_(design.seed),
        failure_dice_(~design.seed),
        source_link_(design.network.source_gbps),
        uplinks_(2 * static_cast<std::size_t>(design.network.sub_farms), Link(design.network.sub_farm_gbps)) {
    policy_.store_joined(0);
    for (Id source = 0; std::cmp_less(source, design.network.sources); ++source) policy_.source_joined(source);
    // Their memory is a result here, not a limit.
    const auto slots = static_cast<std::uint32_t>(2 + 2 * design.slots * design.nodes.all() / layout_.builders);
    for (Id id = 0; std::cmp_less(id, layout_.builders); ++id) {
      builders_.push_back({Link(design.network.builder_gbps), Link(design.network.builder_gbps)});
      policy_.builder_joined(id, {slots, kAnyBytes}, std::to_string(sub_farm_of(id)));
    }
    for (Id id = 0; std::cmp_less(id, design.nodes.all()); ++id) {
      const double rate = std::cmp_less(id, design.nodes.cpu) ? design.cpu_node_rate() : design.gpu_node_rate();
      nodes_.push_back({rate * design.costs.hits, Link(design.network.node_gbps)});
      // The farm has been running for long, so some are under repair.
      const bool works = std::bernoulli_distribution(design.failures.availability())(failure_dice_);
      event_queue_.at(works ? 0 : draw_hours(design.failures.repair_h), [this, id] { join(id); });
    }
  }

  Forecast run() {
    tick();
    take_in(0);
    run_until(layout_.warm_up_s);
    static_cast<void>(take_forecast());
    run_until(layout_.warm_up_s + layout_.seconds);
    return take_forecast();
  }

 private:
  struct Builder {
    Link in;
    Link out;
  };
  struct Task {
    std::uint64_t slice;
    std::uint32_t attempt;
  };
  struct Node {
    double hits_per_s;
    Link link;
    std::uint64_t life = 0;  ///< Odd while it works.
    bool busy = false;
    std::deque<Task> ready{};
  };
  struct OpenSlice {
    double hits = 0;
    std::int64_t window = 0;
    bool held = false;  ///< By the sources.
    std::optional<Id> builder{};
    std::uint32_t attempts = 0;
    bool ends = false;
  };
  /// Since the last forecast.
  struct Counts {
    double offered_hits = 0;
    double done_hits = 0;
    double lost_hits = 0;
    double most_held_hits = 0;
    double most_builder_bytes = 0;
    double attempts = 0;
    double crossings = 0;
    std::int64_t failures = 0;
    std::int64_t retried = 0;
    std::vector<double> latencies_s{};
  };

  [[nodiscard]] double now() const { return event_queue_.now(); }
  [[nodiscard]] double end_of(std::int64_t window) const {
    return 1e-9 * static_cast<double>((window + 1) * layout_.slice_ns);
  }
  [[nodiscard]] std::size_t sub_farm_of(Id id) const { return id % static_cast<Id>(design_.network.sub_farms); }
  double draw_hours(double mean_h) {
    return std::exponential_distribution(1.0)(failure_dice_) * mean_h * kSecondsPerHour;
  }

  void run_until(double time) {
    bool reached = false;
    event_queue_.at(time, [&] { reached = true; });
    while (!reached) event_queue_.step();
  }

  // The beam and the sources.

  /// The seconds of spill before a time.
  [[nodiscard]] double spill_until(double time) const {
    const Beam& beam = design_.beam;
    const double periods = std::floor(time / beam.period_s());
    return periods * beam.spill_s + std::min(time - periods * beam.period_s(), beam.spill_s);
  }

  [[nodiscard]] std::uint64_t draw_hits_of_a_source(std::int64_t window) {
    double collisions = design_.beam.rate_hz * (spill_until(end_of(window)) - spill_until(end_of(window - 1)));
    if (collisions < 0.5) return 0;
    // Their number and their size each add as much variance as the mean.
    if (design_.beam.fluctuates) collisions = std::gamma_distribution(collisions / 2, 2.0)(beam_dice_);
    return std::max<std::uint64_t>(1, std::llround(collisions * design_.costs.hits / design_.network.sources));
  }

  void take_in(std::int64_t window) {
    event_queue_.at(end_of(window), [this, window] {
      take_in(window + 1);
      news_.complete_until_ns = (window + 1) * layout_.slice_ns;
      const std::uint64_t share = draw_hits_of_a_source(window);
      if (share == 0) return;
      const double hits = static_cast<double>(share) * design_.network.sources;
      const bool fits = source_gb(held_hits_ + hits) <= design_.buffer_gb;
      news_.counts.push_back({window, share});
      if (!fits) news_.gaps.push_back({window * layout_.slice_ns, news_.complete_until_ns});
      slices_[slice_count_++] = {hits, window, fits};
      held_hits_ += fits ? hits : 0;
      counts_.offered_hits += hits;
      counts_.most_held_hits = std::max(counts_.most_held_hits, held_hits_);
      wake_scheduler();
    });
  }

  [[nodiscard]] double source_gb(double hits) const {
    return 1e-9 * hits * design_.costs.bytes_per_hit / design_.network.sources;
  }

  // The scheduler.

  void tick() {
    event_queue_.after(kTickSeconds, [this] { tick(); });
    wake_scheduler();
  }

  /// For telling it of an event.
  Policy& scheduler() {
    policy_.advance(now());
    wake_scheduler();
    return policy_;
  }

  void wake_scheduler() {
    if (std::exchange(is_awake_, true)) return;
    event_queue_.after(design_.control_ms / 1000, [this] {
      is_awake_ = false;
      policy_.advance(now());
      if (news_.complete_until_ns > news_.since_ns) {
        for (Id source = 0; std::cmp_less(source, design_.network.sources); ++source) policy_.announced(source, news_);
        news_ = {news_.complete_until_ns, news_.complete_until_ns};
      }
      for (const Order& order : policy_.take_orders()) std::visit([this](const auto& each) { obey(each); }, order);
    });
  }

  template <class Other>
  void obey(const Other& /*order*/) {}

  void obey(const BuildOrder& order) {
    OpenSlice& slice = slices_.at(order.slice.number);
    if (std::exchange(slice.builder, order.builder) == order.builder) return;
    const double bytes = slice.hits * design_.costs.bytes_per_hit;
    const double sent = source_link_.carry(bytes / design_.network.sources, now());
    event_queue_.at(std::max(sent, builders_[order.builder].in.carry(bytes, now())),
                    [this, builder = order.builder, number = order.slice.number, bytes] {
                      scheduler().built(builder, number, static_cast<std::uint64_t>(bytes));
                      const auto held = static_cast<double>(policy_.builders().at(builder).account.used.bytes);
                      counts_.most_builder_bytes = std::max(counts_.most_builder_bytes, held);
                    });
  }

  void obey(const ProcessOrder& order) {
    const auto found = slices_.find(order.slice.number);
    if (found == slices_.end() || order.attempt <= found->second.attempts) return;
    found->second.attempts = order.attempt;
    Node& node = nodes_[order.worker];
    if (node.life % 2 == 0) return;
    const double bytes = found->second.hits * design_.costs.bytes_per_hit;
    double arrives = std::max(builders_[order.builder].out.carry(bytes, now()), node.link.carry(bytes, now()));
    ++counts_.attempts;
    if (sub_farm_of(order.builder) != sub_farm_of(order.worker)) {
      ++counts_.crossings;
      arrives = std::max({arrives, uplinks_[2 * sub_farm_of(order.builder)].carry(bytes, now()),
                          uplinks_[2 * sub_farm_of(order.worker) + 1].carry(bytes, now())});
    }
    event_queue_.at(arrives, [this, &node, life = node.life, task = Task{order.slice.number, order.attempt}] {
      if (node.life != life) return;
      node.ready.push_back(task);
      compute(node);
    });
  }

  void obey(const AbandonOrder& order) { commit({order.slice.number, order.attempts}, order.reason); }

  // Nodes.

  void join(Id id) {
    ++nodes_[id].life;
    scheduler().worker_joined(id, {static_cast<std::uint32_t>(design_.slots), kAnyBytes}, 1,
                              std::to_string(sub_farm_of(id)));
    event_queue_.after(draw_hours(design_.failures.mtbf_h), [this, id] { fail(id); });
  }

  void fail(Id id) {
    Node& node = nodes_[id];
    ++node.life;
    node.busy = false;
    node.ready.clear();
    ++counts_.failures;
    event_queue_.after(design_.failures.notice_s, [this, id, life = node.life] {
      if (nodes_[id].life == life) scheduler().worker_died(id);
    });
    event_queue_.after(draw_hours(design_.failures.repair_h), [this, id] { join(id); });
  }

  void compute(Node& node) {
    // Those that another node has finished are cancelled.
    std::erase_if(node.ready, [this](const Task& task) { return !slices_.contains(task.slice); });
    if (node.busy || node.ready.empty()) return;
    node.busy = true;
    const Task task = node.ready.front();
    node.ready.pop_front();
    event_queue_.after(slices_.at(task.slice).hits / node.hits_per_s, [this, &node, life = node.life, task] {
      if (node.life != life) return;
      node.busy = false;
      commit(task, Reason::kNone);
      compute(node);
    });
  }

  // The stores.

  void commit(Task task, Reason reason) {
    const auto found = slices_.find(task.slice);
    if (found == slices_.end() || std::exchange(found->second.ends, true)) return;
    event_queue_.after(design_.commit_ms / 1000, [this, task, reason] {
      scheduler().committed(task.slice, task.attempt, reason);
      const OpenSlice slice = slices_.extract(task.slice).mapped();
      held_hits_ -= slice.held ? slice.hits : 0;
      (reason == Reason::kNone ? counts_.done_hits : counts_.lost_hits) += slice.hits;
      counts_.retried += task.attempt > 1 ? 1 : 0;
      if (reason == Reason::kNone) counts_.latencies_s.push_back(now() - end_of(slice.window));
    });
  }

  Forecast take_forecast() {
    Counts counts = std::exchange(counts_, {});
    std::vector<double>& latencies = counts.latencies_s;
    const auto done = static_cast<double>(latencies.size());
    const double seconds = layout_.seconds;
    const double offered = std::max(1.0, counts.offered_hits);
    const double rate = counts.done_hits / design_.costs.hits / seconds;
    Forecast forecast{.nodes = design_.nodes,
                      .builders = layout_.builders,
                      .slice_collisions = layout_.slice_collisions,
                      .seconds = seconds,
                      .collisions_per_s = rate,
                      .slices_per_s = done / seconds,
                      .load = rate / design_.capacity(),
                      .loss = counts.lost_hits / offered,
                      .arrears = std::max(0.0, (counts.offered_hits - counts.done_hits - counts.lost_hits) / offered),
                      .source_buffer_gb = source_gb(counts.most_held_hits),
                      .builder_buffer_gb = 1e-9 * counts.most_builder_bytes,
                      .crossing = counts.crossings / std::max(1.0, counts.attempts),
                      .node_failures = counts.failures,
                      .slices_retried = counts.retried};
    if (!latencies.empty()) {
      std::ranges::sort(latencies);
      forecast.mean_latency_s = std::reduce(latencies.begin(), latencies.end()) / done;
      forecast.p99_latency_s = latencies[latencies.size() * 99 / 100];
    }
    const auto note = [&](Link& link, double& most) { most = std::max(most, link.take_busy_seconds(now()) / seconds); };
    note(source_link_, forecast.source_link_load);
    for (Builder& builder : builders_) {
      note(builder.in, forecast.builder_link_load);
      note(builder.out, forecast.builder_link_load);
    }
    for (Node& node : nodes_) note(node.link, forecast.node_link_load);
    return forecast;
  }

  const Design& design_;
  Layout layout_;
  EventQueue event_queue_;
  Policy policy_;
  bool is_awake_ = false;
  std::mt19937_64 beam_dice_;
  std::mt19937_64 failure_dice_;

  Announcement news_{-kMaxTimeNs, -kMaxTimeNs};
  std::unordered_map<std::uint64_t, OpenSlice> slices_;  ///< From the beam until the commit.
  std::uint64_t slice_count_ = 0;
  double held_hits_ = 0;
  Link source_link_;           ///< It stands for each source's.
  std::vector<Link> uplinks_;  ///< Out of and into each sub-farm.
  std::vector<Builder> builders_;
  std::deque<Node> nodes_;
  Counts counts_;
};

}  // namespace

Forecast simulate(const Design& design) {
  validate(design);
  return Simulation(design).run();
}

}  // namespace fles::scheduler::model
