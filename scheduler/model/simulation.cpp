#include "scheduler/model/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <random>
#include <unordered_map>

#include "scheduler/model/event_queue.hpp"
#include "scheduler/model/server.hpp"
#include "scheduler/policy.hpp"

namespace fles::scheduler::model {
namespace {

constexpr double kSecondsPerHour = 3600;
constexpr double kTickSeconds = 0.05;
constexpr std::uint64_t kAnyBytes = std::numeric_limits<std::uint64_t>::max() / 2;

/// One source of the policy stands for all.
Plan plan_of(const Design& design, const Layout& layout) {
  Plan plan{.grid = {layout.slice_ns, 0},
            .stores = static_cast<std::size_t>(layout.stores),
            .slice_ns = layout.slice_ns,
            .bytes_per_hit = static_cast<std::uint64_t>(design.costs.bytes_per_hit)};
  plan.backlog_hits = backlog_within(static_cast<std::uint64_t>(design.buffer_gb * 1e9), plan.bytes_per_hit) *
                      static_cast<std::uint64_t>(layout.sources);
  return plan;
}

/// A slice is one window, and every source has the same share of it. No message is lost, so repeated orders are
/// ignored.
class Simulation {
 public:
  explicit Simulation(const Design& design)
      : design_(design),
        layout_(lay_out(design)),
        policy_(plan_of(design, layout_)),
        beam_dice_(design.seed),
        failure_dice_(~design.seed),
        source_link_(design.network.source_gbps),
        uplinks_(2 * static_cast<std::size_t>(design.network.sub_farms), Link(design.network.sub_farm_gbps)),
        stores_(static_cast<std::size_t>(layout_.stores)) {
    for (Id id = 0; id < stores_.size(); ++id) policy_.store_joined(id);
    policy_.source_joined(0);
    for (Id id = 0; std::cmp_less(id, layout_.builders); ++id) {
      builders_.push_back({Link(design.network.builder_gbps), Link(design.network.builder_gbps)});
      // Their memory is a result here, not a limit.
      policy_.builder_joined(id, {static_cast<std::uint32_t>(layout_.builder_slots), kAnyBytes},
                             std::to_string(sub_farm_of(id)));
    }
    for (Id id = 0; std::cmp_less(id, design.nodes.all()); ++id) {
      const bool has_gpus = std::cmp_greater_equal(id, design.nodes.cpu);
      Node& node =
          nodes_.emplace_back(Node{(has_gpus ? design.gpu_rate() : design.cpu_node_rate()) * design.costs.hits,
                                   static_cast<std::uint32_t>(has_gpus ? design.gpu_slots() : design.cpu_slots()),
                                   Link(design.network.node_gbps)});
      for (int count = has_gpus ? design.gpus_per_node : 1; count > 0; --count) {
        node.workers.push_back(static_cast<Id>(workers_.size()));
        workers_.push_back({id});
      }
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
    Server daemon{};
  };
  struct Task {
    std::uint64_t slice;
    std::uint32_t attempt;
  };
  struct Node {
    double hits_per_s;  ///< Of each of its workers.
    std::uint32_t slots;
    Link link;
    std::vector<Id> workers{};
    std::uint64_t life = 0;  ///< Odd while it works.
  };
  struct Worker {
    Id node;
    Server intake{};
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

  [[nodiscard]] std::uint64_t draw_hits(std::int64_t window) {
    double collisions = design_.beam.rate_hz * (spill_until(end_of(window)) - spill_until(end_of(window - 1)));
    if (collisions < 0.5) return 0;
    // Their number and their size each add as much variance as the mean.
    if (design_.beam.fluctuates) collisions = std::gamma_distribution(collisions / 2, 2.0)(beam_dice_);
    return std::max<std::uint64_t>(1, std::llround(collisions * design_.costs.hits));
  }

  void take_in(std::int64_t window) {
    event_queue_.at(end_of(window), [this, window] {
      take_in(window + 1);
      news_.complete_until_ns = (window + 1) * layout_.slice_ns;
      const std::uint64_t count = draw_hits(window);
      if (count == 0) return;
      const auto hits = static_cast<double>(count);
      const bool fits = source_gb(held_hits_ + hits) <= design_.buffer_gb;
      news_.counts.push_back({window, count});
      if (!fits) news_.gaps.push_back({window * layout_.slice_ns, news_.complete_until_ns});
      slices_[slice_count_++] = {hits, window, fits};
      held_hits_ += fits ? hits : 0;
      counts_.offered_hits += hits;
      counts_.most_held_hits = std::max(counts_.most_held_hits, held_hits_);
      wake_scheduler();
    });
  }

  [[nodiscard]] double source_gb(double hits) const {
    return 1e-9 * hits * design_.costs.bytes_per_hit / layout_.sources;
  }

  // The scheduler.

  void tick() {
    event_queue_.after(kTickSeconds, [this] { tick(); });
    scheduler_.serve(kTickSeconds * 1e-3 * design_.daemons.source_ms_per_s * layout_.sources, now());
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
        policy_.announced(0, news_);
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
    const double bytes = slice.hits * layout_.sent_bytes_per_hit;
    const double share = bytes / layout_.sources;
    const Daemons& daemons = design_.daemons;
    Builder& to = builders_[order.builder];
    // All that a slice costs the scheduler and the builder is booked here.
    event_queue_.at(
        std::max(
            {scheduler_.serve(1 / daemons.scheduler_hz + 1e-6 * daemons.source_us_per_slice * layout_.sources, now()),
             source_.serve(daemons.source.seconds(share, 1), now()), source_link_.carry(share, now()),
             to.in.carry(bytes, now()),
             to.daemon.serve(daemons.builder.seconds(bytes, messages_of_a_builder(layout_.sources)), now())}),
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
    Worker& worker = workers_[order.worker];
    Node& node = nodes_[worker.node];
    if (node.life % 2 == 0) return;
    const double bytes = found->second.hits * layout_.sent_bytes_per_hit;
    double arrives = std::max({builders_[order.builder].out.carry(bytes, now()), node.link.carry(bytes, now()),
                               worker.intake.serve(design_.daemons.worker.seconds(bytes, 1), now())});
    ++counts_.attempts;
    if (sub_farm_of(order.builder) != sub_farm_of(worker.node)) {
      ++counts_.crossings;
      arrives = std::max({arrives, uplinks_[2 * sub_farm_of(order.builder)].carry(bytes, now()),
                          uplinks_[2 * sub_farm_of(worker.node) + 1].carry(bytes, now())});
    }
    event_queue_.at(arrives, [this, &worker, life = node.life, task = Task{order.slice.number, order.attempt}] {
      if (nodes_[worker.node].life != life) return;
      worker.ready.push_back(task);
      compute(worker);
    });
  }

  void obey(const AbandonOrder& order) { commit({order.slice.number, order.attempts}, order.reason); }

  // Nodes.

  void join(Id id) {
    ++nodes_[id].life;
    for (const Id worker : nodes_[id].workers)
      scheduler().worker_joined(worker, {nodes_[id].slots, kAnyBytes}, 1, std::to_string(sub_farm_of(id)));
    event_queue_.after(draw_hours(design_.failures.mtbf_h), [this, id] { fail(id); });
  }

  void fail(Id id) {
    Node& node = nodes_[id];
    ++node.life;
    for (const Id worker : node.workers) {
      workers_[worker].busy = false;
      workers_[worker].ready.clear();
    }
    ++counts_.failures;
    event_queue_.after(design_.failures.notice_s, [this, id, life = node.life] {
      if (nodes_[id].life != life) return;
      for (const Id worker : nodes_[id].workers) scheduler().worker_died(worker);
    });
    event_queue_.after(draw_hours(design_.failures.repair_h), [this, id] { join(id); });
  }

  void compute(Worker& worker) {
    // Those that another worker has finished are cancelled.
    std::erase_if(worker.ready, [this](const Task& task) { return !slices_.contains(task.slice); });
    if (worker.busy || worker.ready.empty()) return;
    worker.busy = true;
    const Task task = worker.ready.front();
    worker.ready.pop_front();
    const Node& node = nodes_[worker.node];
    event_queue_.after(slices_.at(task.slice).hits / node.hits_per_s, [this, &worker, life = node.life, task] {
      if (nodes_[worker.node].life != life) return;
      worker.busy = false;
      commit(task, Reason::kNone);
      compute(worker);
    });
  }

  // The stores.

  void commit(Task task, Reason reason) {
    const auto found = slices_.find(task.slice);
    if (found == slices_.end() || std::exchange(found->second.ends, true)) return;
    const double bytes =
        reason == Reason::kNone ? found->second.hits / design_.costs.hits * design_.costs.result_bytes : 0;
    const double written = stores_[task.slice % stores_.size()].serve(design_.daemons.store.seconds(bytes, 1), now());
    event_queue_.at(written + design_.commit_ms / 1000, [this, task, reason] {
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
                      .layout = layout_,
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
    const auto add = [&](Server& daemon, std::size_t of, double& mean) {
      mean += daemon.take_busy_seconds(now()) / seconds / static_cast<double>(of);
    };
    add(scheduler_, 1, forecast.scheduler_load);
    add(source_, 1, forecast.source_load);
    for (Builder& builder : builders_) add(builder.daemon, builders_.size(), forecast.builder_load);
    for (Worker& worker : workers_) add(worker.intake, workers_.size(), forecast.worker_intake_load);
    for (Server& store : stores_) add(store, stores_.size(), forecast.store_load);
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
  Server scheduler_;
  Server source_;  ///< It stands for each, and so does its link.
  Link source_link_;
  std::vector<Link> uplinks_;  ///< Out of and into each sub-farm.
  std::vector<Builder> builders_;
  std::vector<Server> stores_;
  std::deque<Node> nodes_;
  std::deque<Worker> workers_;
  Counts counts_;
};

}  // namespace

Forecast simulate(const Design& design) {
  validate(design);
  return Simulation(design).run();
}

}  // namespace fles::scheduler::model
