// The daemons here follow the rules of docs/algorithms/protocol.md, with counts in place of hits. A greeting and its
// answer are one step; all other messages go through the faulty network.

#include "tests/scheduler/histories_farm.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "io/results/ledger.hpp"
#include "scheduler/loss_log.hpp"
#include "scheduler/policy.hpp"
#include "tests/scheduler/histories_network.hpp"

namespace fles::scheduler::test {
namespace {

using Life = Process::Life;
using Times = std::vector<std::int64_t>;

constexpr Timing kTiming{.repeat_s = 1, .backup_s = 0.5, .overdue_s = 3, .source_s = 5};
constexpr double kTickSeconds = 0.25;
constexpr double kSilenceSeconds = 2;  ///< After which the scheduler gives a daemon up.
constexpr double kResultSeconds = 2;   ///< For so long a worker trusts that its result is on the way.
constexpr double kHangSeconds = 2000;
constexpr double kBeamNsPerSecond = 40;
constexpr std::uint64_t kBytesPerHit = 10;

void require(bool holds, const char* broken) {
  if (!holds) throw std::logic_error(broken);
}

std::uint64_t count_in(const Times& times, TimeRange range) {
  return std::ranges::lower_bound(times, range.end_ns) - std::ranges::lower_bound(times, range.begin_ns);
}

enum class Role { kSource, kBuilder, kWorker, kStore };

struct Daemon : Process {
  Role role{};
  Id id = 0;
  Credit credit{};
  std::string sub_farm{};
  bool stays_dead = false;
  // The scheduler's view.
  std::uint64_t known_session = 0;
  double heard_at = 0;
  double absent_since = 0;
};

struct Source : Daemon {
  Times hits{};
  std::int64_t read_until_ns = -kMaxTimeNs;
  std::optional<ReadOrder> order{};
  std::int64_t announced_ns = 0;
  RangeSet released{};
  std::vector<TimeRange> gaps{};
  std::map<std::uint64_t, std::pair<Slice, Id>> requests{};
  bool reading = false;
  std::vector<Loss> losses{};  ///< Those of its input.
  LossLog log{};
};

/// A slice with what the sources have given of it.
struct Cargo {
  Slice slice;
  std::uint64_t hits = 0;  ///< With the halo.
  Sources answered{};
};

struct Builder : Daemon {
  std::map<std::uint64_t, Cargo> slices{};
};

struct Worker : Daemon {
  struct Task {
    std::uint32_t attempt;
    bool fetched = false;
    std::optional<double> sent_at{};
  };
  std::map<std::uint64_t, Task> tasks{};
  double seconds_per_slice = 0;
  double busy_until = 0;
  bool draining = false;
};

struct Record {
  Cargo cargo;
  Reason reason;
  std::uint32_t attempt;
  Watermark settled;
  Id store = 0;

  [[nodiscard]] Entry entry() const { return {cargo.slice.number, cargo.slice.span(), reason, attempt}; }
};

struct Store : Daemon {
  std::vector<Record> file{};
  std::size_t synced = 0;
  Holdings holdings{};
};

class History {
 public:
  History(std::uint64_t seed, Coverage& coverage, bool trace) : net_(seed), coverage_(coverage), trace_(trace) {
    draw_farm();
    draw_hits();
    draw_losses();
  }

  void play() {
    net_.rarity = std::array{0, 4, 10, 40}.at(net_.from(0, 3));
    const double storm_s = net_.up_to(15);
    for (int faults = net_.from(0, 14); faults > 0; --faults) at(net_.up_to(storm_s), [this] { inject(); });
    at(storm_s + 10, [this] { net_.rarity *= 4; });
    tick();
    while (!policy_ || !policy_->finished()) {
      require(now() < kHangSeconds, "the run does not end");
      net_.event_queue.step();
    }
    check_the_end();
  }

 private:
  [[nodiscard]] double now() const { return net_.event_queue.now(); }
  [[nodiscard]] bool is_live() const { return plan_.backlog_hits.has_value(); }
  [[nodiscard]] TimeRange with_halo(TimeRange core) const {
    return {core.begin_ns - plan_.halo_ns(), core.end_ns + plan_.halo_ns()};
  }
  [[nodiscard]] bool is_poison(const Slice& slice) const { return poison_ns_ && slice.core.contains(*poison_ns_); }
  void at(double delay_s, Network::Action action) { net_.event_queue.after(delay_s, std::move(action)); }

  void say(const char* what, std::uint64_t first = 0, std::uint64_t second = 0) const {
    if (trace_)
      std::puts(
          (std::to_string(now()) + ' ' + what + ' ' + std::to_string(first) + ' ' + std::to_string(second)).c_str());
  }
  void say(const char* what, const Daemon& daemon) const {
    constexpr std::array kNames{"source ", "builder ", "worker ", "store "};
    if (trace_) say((kNames.at(static_cast<std::size_t>(daemon.role)) + std::string(what)).c_str(), daemon.id);
  }

  // The farm.

  template <class Kind>
  Kind& add(std::deque<Kind>& all, Role role) {
    Kind& daemon = all.emplace_back();
    daemon.role = role;
    daemon.id = static_cast<Id>(all.size() - 1);
    daemon.credit = {static_cast<std::uint32_t>(net_.from(1, 4)), static_cast<std::uint64_t>(net_.from(1, 600))};
    daemon.sub_farm = std::string(net_.from(0, sub_farms_ - 1), 'x');
    daemons_.push_back(&daemon);
    return daemon;
  }

  void add_worker() { add(workers_, Role::kWorker).seconds_per_slice = net_.up_to(net_.one_in(5) ? 4 : 0.4); }

  void draw_farm() {
    sub_farms_ = net_.from(1, 3);
    for (int count = net_.from(1, 3); count > 0; --count) add(sources_, Role::kSource);
    for (int count = net_.from(1, 3); count > 0; --count) add(builders_, Role::kBuilder);
    for (int count = net_.from(1, 3); count > 0; --count) add(stores_, Role::kStore);
    for (int count = net_.from(1, 4); count > 0; --count) add_worker();
    plan_ = {.grid = {net_.from(4, 20), net_.from(0, 15)},
             .sources = sources_.size(),
             .stores = stores_.size(),
             .bytes_per_hit = kBytesPerHit,
             .digi_halo_ns = net_.one_in(4) ? net_.from(1, 25) : 0,
             .timing = kTiming};
    if (net_.one_in(2)) plan_.slice_ns = net_.from(1, 50);
    if (net_.one_in(3)) plan_.backlog_hits = net_.from(1, 12);
    read_ahead_ns_ = net_.from(1, 80);
    if (net_.one_in(2)) cell_windows_ = net_.from(2, 5);
    for (int count = net_.from(0, 3); count > 0; --count)
      plan_.borders_ns.push_back(plan_.grid.start_from(net_.from(0, 300)));
  }

  void draw_hits() {
    std::int64_t ns = 0;
    for (int count = net_.from(0, 60); count > 0; --count) {
      ns += net_.from(0, net_.one_in(10) ? 50 : 6);
      sources_[net_.from(0, static_cast<int>(sources_.size()) - 1)].hits.push_back(ns);
      if (net_.one_in(100)) poison_ns_ = ns;
    }
    last_ns_ = ns;
    poison_kills_ = !net_.one_in(3);
  }

  /// A missing timeslice is missing for every source, and a link for one.
  void draw_losses() {
    if (net_.one_in(3)) return;
    for (int count = net_.from(1, 6); count > 0; --count) {
      const std::int64_t begin_ns = net_.from(0, static_cast<int>(last_ns_) + 20);
      Loss loss{{begin_ns, begin_ns + net_.from(1, 60)}, Loss::Effect::kIncomplete, "components_missing", count};
      const int kind = net_.from(1, 3);
      if (kind == 1) loss = {{begin_ns, begin_ns + 1}, Loss::Effect::kCount, "digis_mistimed", kNoLink, 1};
      if (kind == 2) loss = {loss.time, Loss::Effect::kMissing, "timeslices_missing"};
      last_ns_ = std::max(last_ns_, loss.time.end_ns);
      const auto owner = static_cast<Id>(net_.from(0, static_cast<int>(sources_.size()) - 1));
      for (Source& source : sources_) {
        if (kind == 2 || source.id == owner) source.losses.push_back(loss);
      }
    }
  }

  // Faults.

  void inject() {
    Daemon& daemon = *daemons_[net_.from(0, static_cast<int>(daemons_.size()) - 1)];
    const double lasts_s = net_.up_to(net_.one_in(3) ? 8 : 1);
    const int kind = net_.from(1, 40);
    if (kind <= 14) return kill(daemon, lasts_s);
    if (kind <= 22) return freeze(daemon, lasts_s);
    if (kind <= 24) return freeze(scheduler_, lasts_s);
    if (kind <= 29) return kill_scheduler(lasts_s);
    if (kind <= 31) return add_worker();
    if (kind <= 34) return retire(daemon);
    if (kind <= 37) {
      workers_[daemon.id % workers_.size()].draining = true;
    } else if (policy_ && scheduler_.up()) {
      command(kind - 38, lasts_s);
    }
  }

  void command(int kind, double lasts_s) {
    say("command", kind);
    if (kind == 0) return policy_->drain();
    if (kind == 1 && net_.one_in(2)) return policy_->stop();
    policy_->pause();
    at(lasts_s, [this] {
      if (policy_) policy_->resume();
    });
  }

  void freeze(Process& process, double lasts_s) {
    if (!process.up()) return;
    say("freeze");
    process.life = Life::kFrozen;
    at(lasts_s, [&process] {
      if (process.life != Life::kFrozen) return;
      process.life = Life::kUp;
      for (const Network::Action& action : std::exchange(process.unread, {})) action();
    });
  }

  void kill(Daemon& daemon, double lasts_s) {
    if (daemon.life == Life::kDead) return;
    say("dies", daemon);
    static_cast<Process&>(daemon) = {.life = Life::kDead};
    if (daemon.role == Role::kSource) {
      Source& source = sources_[daemon.id];
      source.read_until_ns = -kMaxTimeNs;
      source.released = {};
      source.gaps.clear();
      source.log = {};
    } else if (daemon.role == Role::kStore) {
      Store& store = stores_[daemon.id];
      store.file.resize(net_.from(static_cast<int>(store.synced), static_cast<int>(store.file.size())));
      store.holdings = {};
      for (const Record& record : store.file) store.holdings.add(record.entry(), record.settled);
    } else if (daemon.role == Role::kWorker) {
      workers_[daemon.id].draining = false;
    }
    at(lasts_s, [&daemon] { daemon.life = daemon.stays_dead ? Life::kDead : Life::kUp; });
  }

  /// For good. The first of each role, and the stores, are needed.
  void retire(Daemon& daemon) {
    daemon.stays_dead = daemon.id > 0 && daemon.role != Role::kStore;
    kill(daemon, 1);
  }

  void kill_scheduler(double lasts_s) {
    if (scheduler_.life == Life::kDead) return;
    say("scheduler dies");
    scheduler_ = {.life = Life::kDead};
    policy_.reset();
    at(lasts_s, [this] { scheduler_.life = Life::kUp; });
  }

  // The scheduler's daemon.

  void tick() {
    at(kTickSeconds, [this] { tick(); });
    if (!scheduler_.up() || (!policy_ && !take_over())) return;
    // Time in which the scheduler is frozen does not count.
    policy_->advance(clock_ += kTickSeconds);
    for (Daemon* daemon : daemons_) watch(*daemon);
    for (const Worker& worker : workers_) {
      if (worker.draining && worker.up() && worker.known_session == worker.session) policy_->drain_worker(worker.id);
    }
    give_orders();
  }

  bool take_over() {
    if (!std::ranges::all_of(stores_, &Store::up)) return false;
    say("scheduler starts");
    coverage_.takeovers += std::exchange(has_started_, true) ? 1 : 0;
    scheduler_.epoch = scheduler_.session = ++names_;
    std::vector<Holdings> holdings;
    for (Store& store : stores_) {
      sync(store);
      holdings.push_back(store.holdings);
    }
    policy_.emplace(plan_, Ledger(holdings), clock_);
    for (Daemon* daemon : daemons_) {
      daemon->known_session = 0;
      daemon->absent_since = clock_;
    }
    for (Store& store : stores_) enlist(store);
    blamed_.clear();
    return true;
  }

  void watch(Daemon& daemon) {
    if (daemon.known_session == 0) {
      if (daemon.role == Role::kSource && clock_ - daemon.absent_since >= kTiming.source_s) overdue_.insert(daemon.id);
      if (daemon.up() && !net_.one_in(net_.rarity)) enlist(daemon);
    } else if (daemon.up() && daemon.session == daemon.known_session) {
      daemon.heard_at = clock_;
    } else if (clock_ - daemon.heard_at > kSilenceSeconds || (daemon.life != Life::kFrozen && net_.one_in(3))) {
      lose(daemon);
    }
  }

  void enlist(Daemon& daemon) {
    say("joins", daemon);
    daemon.known_session = daemon.session = ++names_;
    daemon.epoch = scheduler_.epoch;
    daemon.heard_at = clock_;
    const Id id = daemon.id;
    if (daemon.role == Role::kSource) {
      sources_[id].order.reset();
      sources_[id].requests.clear();
      sources_[id].reading = false;
      policy_->source_joined(id);
    } else if (daemon.role == Role::kBuilder) {
      builders_[id].slices.clear();
      policy_->builder_joined(id, daemon.credit, daemon.sub_farm);
    } else if (daemon.role == Role::kWorker) {
      workers_[id].tasks.clear();
      workers_[id].busy_until = 0;
      policy_->worker_joined(id, daemon.credit, net_.from(1, 8), daemon.sub_farm);
    } else {
      sync(stores_[id]);
      for (const auto& [slice, entry] : stores_[id].holdings.entries())
        policy_->committed(slice, entry.attempt, entry.reason);
      policy_->store_joined(id);
    }
  }

  void lose(Daemon& daemon) {
    say("is lost", daemon);
    daemon.known_session = 0;
    daemon.absent_since = clock_;
    if (daemon.role == Role::kSource) policy_->source_lost(daemon.id);
    if (daemon.role == Role::kBuilder) policy_->builder_lost(daemon.id);
    if (daemon.role == Role::kStore) policy_->store_lost(daemon.id);
    const Pool::Member* worker = daemon.role == Role::kWorker ? policy_->workers().find(daemon.id) : nullptr;
    if (worker == nullptr) return;
    for (const auto& [slice, bytes] : worker->bytes_by_slice) blame(slice, worker->bytes_by_slice.size() == 1);
    policy_->worker_died(daemon.id);
  }

  void blame(std::uint64_t slice, bool alone) {
    if (++blamed_[slice] >= plan_.tries && alone) convicted_.insert(slice);
  }

  void tell(Daemon& sender, const Network::Action& news) {
    net_.send(sender, scheduler_, [this, &sender, session = sender.session, news] {
      if (sender.known_session != session) return;
      news();
      // The daemon takes several messages in before it gives orders.
      if (!net_.one_in(4)) give_orders();
    });
  }

  void order(Daemon& daemon, const Network::Action& action) {
    if (daemon.known_session == daemon.session) net_.send(scheduler_, daemon, action);
  }

  void give_orders() {
    for (const Order& each : policy_->take_orders()) std::visit([this](const auto& what) { carry_out(what); }, each);
    for (const Builder& builder : builders_) check_credit(policy_->builders(), builder);
    for (const Worker& worker : workers_) check_credit(policy_->workers(), worker);
  }

  // Sources.

  void carry_out(const ReadOrder& read) {
    for (const TimeRange range : read.unneeded) {
      const std::int64_t begin_ns = std::max(kStartOfTime, range.begin_ns - plan_.halo_ns());
      require(durable_.covers({begin_ns, range.end_ns + plan_.halo_ns()}), "hits are released before they are safe");
    }
    Source& source = sources_[read.source];
    order(source, [this, &source, read] {
      if (!source.order && !read.again) return;
      source.order = read;
      for (const TimeRange range : read.unneeded) source.released.insert(range);
      source.log.forget(source.released);
      if (read.again) source.announced_ns = read.announced_until_ns;
      work(source);
    });
  }

  void work(Source& source) {
    std::erase_if(source.requests,
                  [&](const auto& item) { return answer(source, item.second.first, item.second.second); });
    if (!source.order) return;
    announce(source);
    const ReadOrder& read = *source.order;
    const bool reads = is_live() || !source.requests.empty() ||
                       source.read_until_ns < std::max({read.needed_until_ns, read.cut_until_ns + read_ahead_ns_, {}});
    if (!reads || source.read_until_ns == kEndOfTime || std::exchange(source.reading, true)) return;
    net_.later(source, net_.up_to(is_live() ? 0.6 : 0.1), [this, &source] {
      source.reading = false;
      read_microslice(source);
      work(source);
    });
  }

  void read_microslice(Source& source) {
    const std::int64_t since_ns = std::max<std::int64_t>(source.read_until_ns, 0);
    const std::int64_t until_ns =
        is_live() ? static_cast<std::int64_t>(now() * kBeamNsPerSecond) : since_ns + net_.from(1, 60);
    if (is_live() && count_in(source.hits, {since_ns, until_ns}) > 0 && net_.one_in(30)) {
      source.gaps.push_back({since_ns, until_ns});
    }
    source.read_until_ns = until_ns > last_ns_ ? kEndOfTime : until_ns;
    for (const Loss& loss : source.losses) {
      if (TimeRange{since_ns, until_ns}.contains(loss.time.begin_ns)) source.log.add({loss});
    }
  }

  void announce(Source& source) {
    if (source.announced_ns >= source.read_until_ns) return;
    const TimeRange range{std::exchange(source.announced_ns, source.read_until_ns), source.read_until_ns};
    Announcement news{range.begin_ns, range.end_ns};
    for (const std::int64_t ns : source.hits) {
      if (!range.contains(ns) || source.released.covers({ns, ns + 1})) continue;
      const std::int64_t window = plan_.grid.window_at(ns);
      if (news.counts.empty() || news.counts.back().window / cell_windows_ != window / cell_windows_)
        news.counts.push_back({window, 0});
      ++news.counts.back().hits;
      news.counts.back().windows = window + 1 - news.counts.back().window;
    }
    std::ranges::copy_if(source.gaps, std::back_inserter(news.gaps),
                         [&](TimeRange gap) { return gap.end_ns > range.begin_ns; });
    source.log.fill(news);
    tell(source, [this, id = source.id, news] { policy_->announced(id, news); });
  }

  /// False if the request must wait.
  bool answer(Source& source, const Slice& slice, Id asker) {
    const TimeRange range = with_halo(slice.core);
    if (source.released.overlaps(range)) return true;
    if (source.read_until_ns < range.end_ns) return false;
    const bool is_lost = std::ranges::any_of(
        source.gaps, [&](TimeRange gap) { return gap.begin_ns < range.end_ns && range.begin_ns < gap.end_ns; });
    const auto hits = is_lost ? std::nullopt : std::optional(count_in(source.hits, range));
    Builder& builder = builders_[asker];
    net_.send(source, builder,
              [this, &builder, number = slice.number, id = source.id, hits] { collect(builder, number, id, hits); });
    return true;
  }

  // Builders.

  void carry_out(const BuildOrder& build) {
    say("build", build.slice.number, build.builder);
    Builder& builder = builders_[build.builder];
    order(builder, [this, &builder, slice = build.slice] {
      const auto [held, is_new] = builder.slices.try_emplace(slice.number, Cargo{slice});
      if (is_new) held->second.slice.missing.clear();
      if (held->second.answered.size() == sources_.size()) return report(builder, held->second);
      for (Source& source : sources_) {
        if (slice.missing.contains(source.id)) collect(builder, slice.number, source.id, std::nullopt);
        if (held->second.answered.contains(source.id)) continue;
        net_.send(builder, source, [this, &source, slice, id = builder.id] {
          source.requests[slice.number] = {slice, id};
          work(source);
        });
      }
    });
  }

  void collect(Builder& builder, std::uint64_t slice, Id source, std::optional<std::uint64_t> hits) {
    const auto held = builder.slices.find(slice);
    if (held == builder.slices.end() || held->second.answered.contains(source)) return;
    Cargo& cargo = held->second;
    cargo.answered.insert(source);
    cargo.hits += hits.value_or(0);
    if (!hits) cargo.slice.missing.insert(source);
    if (cargo.answered.size() == sources_.size()) report(builder, cargo);
  }

  void report(Builder& builder, const Cargo& cargo) {
    tell(builder, [this, id = builder.id, cargo] {
      if (policy_->built(id, cargo.slice.number, cargo.hits * kBytesPerHit, cargo.slice.missing))
        say("built", cargo.slice.number, id);
    });
  }

  [[nodiscard]] const Cargo* find_built(const Builder& builder, std::uint64_t slice) const {
    const auto held = builder.slices.find(slice);
    return held != builder.slices.end() && held->second.answered.size() == sources_.size() ? &held->second : nullptr;
  }

  void carry_out(const ReleaseOrder& release) {
    say("release", release.slice, release.builder);
    Builder& builder = builders_[release.builder];
    order(builder, [&builder, release] { builder.slices.erase(release.slice); });
  }

  void carry_out(const AbandonOrder& abandon) {
    say("abandon", abandon.slice.number, static_cast<std::uint64_t>(abandon.reason));
    Store& store = stores_[abandon.store];
    const Record record{{abandon.slice}, abandon.reason, abandon.attempts, policy_->ledger().watermark()};
    if (!abandon.builder) return order(store, [this, &store, record] { append(store, record); });
    Builder& builder = builders_[*abandon.builder];
    order(builder, [this, &builder, &store, whole = record]() mutable {
      const Cargo* cargo = find_built(builder, whole.cargo.slice.number);
      if (cargo == nullptr) return;
      whole.cargo = *cargo;
      net_.send(builder, store, [this, &store, whole] { append(store, whole); });
    });
  }

  // Workers.

  void carry_out(const ProcessOrder& process) {
    say("process", process.slice.number, process.worker);
    Worker& worker = workers_[process.worker];
    Builder& builder = builders_[process.builder];
    const Record blank{{process.slice}, Reason::kNone, process.attempt, policy_->ledger().watermark(), process.store};
    order(worker, [this, &worker, &builder, blank] {
      const auto [held, is_new] = worker.tasks.try_emplace(blank.cargo.slice.number, Worker::Task{blank.attempt});
      Worker::Task& task = held->second;
      if (task.attempt == blank.attempt && task.fetched && now() < task.sent_at.value_or(now()) + kResultSeconds)
        return;
      task = {blank.attempt};
      net_.send(worker, builder, [this, &worker, &builder, record = blank]() mutable {
        const Cargo* cargo = find_built(builder, record.cargo.slice.number);
        if (cargo == nullptr) return;
        record.cargo = *cargo;
        net_.send(builder, worker, [this, &worker, record] { enqueue(worker, record); });
      });
    });
  }

  void enqueue(Worker& worker, Record record) {
    const auto held = worker.tasks.find(record.cargo.slice.number);
    if (held == worker.tasks.end() || std::exchange(held->second.fetched, true)) return;
    record.attempt = held->second.attempt;
    worker.busy_until = std::max(worker.busy_until, now()) + worker.seconds_per_slice;
    net_.later(worker, worker.busy_until - now(), [this, &worker, record] { compute(worker, record); });
  }

  void compute(Worker& worker, const Record& record) {
    const std::uint64_t slice = record.cargo.slice.number;
    const auto held = worker.tasks.find(slice);
    if (held == worker.tasks.end() || held->second.attempt != record.attempt) return;
    if (is_poison(record.cargo.slice) && poison_kills_) return kill(worker, net_.up_to(1));
    if (is_poison(record.cargo.slice) || net_.one_in(10 * net_.rarity)) {
      worker.tasks.erase(held);
      return tell(worker, [this, id = worker.id, slice, attempt = record.attempt] {
        if (policy_->failed(id, slice, attempt)) blame(slice, true);
      });
    }
    held->second.sent_at = now();
    Store& store = stores_[record.store];
    net_.send(worker, store, [this, &store, record] { append(store, record); });
  }

  void carry_out(const CancelOrder& cancel) {
    say("cancel", cancel.slice, cancel.worker);
    Worker& worker = workers_[cancel.worker];
    order(worker, [&worker, cancel] { worker.tasks.erase(cancel.slice); });
  }

  void carry_out(const DismissOrder& dismissal) {
    Worker& worker = workers_[dismissal.worker];
    if (policy_->workers().find(worker.id) != nullptr) return;
    ++coverage_.dismissals;
    worker.known_session = 0;
    if (worker.draining) retire(worker);
  }

  // Stores.

  void append(Store& store, const Record& record) {
    const std::uint64_t slice = record.cargo.slice.number;
    if (store.holdings.has(slice)) {
      coverage_.late_results += record.reason == Reason::kNone ? 1 : 0;
    } else {
      store.file.push_back(record);
      store.holdings.add(record.entry(), record.settled);
    }
    const auto found = store.holdings.entries().find(slice);
    if (found == store.holdings.entries().end()) return;
    net_.later(store, net_.up_to(0.2), [this, &store, entry = found->second] {
      sync(store);
      tell(store, [this, entry] {
        if (policy_->committed(entry.slice, entry.attempt, entry.reason)) say("committed", entry.slice, entry.attempt);
      });
    });
  }

  void sync(Store& store) {
    for (; store.synced < store.file.size(); ++store.synced) {
      const TimeRange span = store.file[store.synced].cargo.slice.span();
      require(!durable_.overlaps(span), "a time is recorded twice");
      durable_.insert(span);
    }
  }

  // The guarantees.

  void check_credit(const Pool& pool, const Daemon& daemon) const {
    const Pool::Member* member = pool.find(daemon.id);
    if (member == nullptr) return;
    std::uint64_t bytes = 0;
    for (const auto& [slice, size] : member->bytes_by_slice) {
      require(!policy_->ledger().holds(slice), "a settled slice holds credit");
      bytes += size;
    }
    const std::size_t slices = member->bytes_by_slice.size();
    require(slices <= daemon.credit.slots, "a daemon has more slices than slots");
    // A builder learns the size of the halo only afterwards.
    require(slices <= 1 || bytes <= daemon.credit.bytes || daemon.role == Role::kBuilder,
            "a worker is short of memory");
  }

  void check_record(const Record& record) {
    const Slice& slice = record.cargo.slice;
    const bool is_stopped = record.reason == Reason::kStopped;
    if (outcome_of(record.reason) == Outcome::kDropped) {
      require(is_live() || is_stopped || (record.reason == Reason::kSourceLoss && !overdue_.empty()),
              "a replay drops a slice");
      return;
    }
    require(is_live() || std::ranges::includes(overdue_, slice.missing), "a replay has not waited for a source");
    std::uint64_t hits = 0;
    std::uint64_t in_core = 0;
    for (const Source& source : sources_) {
      if (slice.missing.contains(source.id)) continue;
      in_core += count_in(source.hits, slice.core);
      hits += count_in(source.hits, with_halo(slice.core));
    }
    require(hits == record.cargo.hits, "a slice lacks hits of a source that it does not name");
    require(slice.estimated || !slice.missing.empty() || in_core == slice.hits,
            "a slice's count is not that of its hits");
    for (const std::int64_t ns : plan_.borders_ns) {
      require(ns <= slice.core.begin_ns || ns >= slice.core.end_ns, "a slice reaches across a border");
    }
    if (record.reason == Reason::kNone) {
      coverage_.incomplete += !slice.missing.empty() ? 1 : 0;
    } else {
      require(convicted_.contains(slice.number), "a slice is set aside without three failures and a trial alone");
    }
  }

  /// Every hit is in the core of a slice, unless the ledger says why not.
  void check_hits(const std::map<std::uint64_t, const Record*>& records) const {
    for (const Source& source : sources_) {
      for (const std::int64_t ns : source.hits) {
        const auto owner = std::ranges::find_if(
            records, [&](const auto& item) { return item.second->cargo.slice.span().contains(ns); });
        if (owner == records.end()) {
          require(
              policy_->course() != Course::kRunning || policy_->slicer().announced_until_ns(source.id) != kEndOfTime,
              "the run ends before a hit");
          continue;
        }
        const Record& record = *owner->second;
        require(record.cargo.slice.core.contains(ns) || record.cargo.slice.missing.contains(source.id) ||
                    outcome_of(record.reason) == Outcome::kDropped,
                "a hit is skipped without a word");
      }
    }
  }

  /// What a source has delivered, as a source's loss is booked: in whole windows if the timeslices are missing.
  [[nodiscard]] bool is_delivered(std::int64_t ns) const {
    return std::ranges::none_of(sources_, [&](const Source& source) {
      return std::ranges::any_of(source.losses, [&](const Loss& loss) {
        if (loss.effect == Loss::Effect::kCount) return false;
        const WindowGrid& grid = plan_.grid;
        return loss.time.contains(loss.effect == Loss::Effect::kMissing ? grid.core(grid.window_at(ns)).begin_ns : ns);
      });
    });
  }

  /// The live time of the ledger is the time that was delivered, in slices that were done with all sources.
  void check_live_time(const std::map<std::uint64_t, const Record*>& records) {
    io::LedgerTotals ledger;
    std::uint64_t delivered_ns = 0;
    bool is_whole = policy_->course() == Course::kRunning && overdue_.empty();
    for (const auto& [number, record] : records) {
      const Slice& slice = record->cargo.slice;
      const bool is_done = record->reason == Reason::kNone;
      io::LedgerEntry entry{is_done ? io::Outcome::kDone : io::Outcome::kDropped, slice.core};
      if (!slice.missing.empty()) entry.missing_sources = {0};
      entry.losses = slice.losses;
      ledger.enter(entry);
      is_whole &= slice.missing.empty();
      if (!is_done || !slice.missing.empty()) continue;
      for (std::int64_t ns = number == 0 ? slice.core.begin_ns : slice.since_ns; ns < slice.core.end_ns; ++ns)
        delivered_ns += is_delivered(ns) ? 1 : 0;
    }
    require(ledger.beam.live_ns == delivered_ns, "the live time is not the time that was delivered");
    coverage_.input_losses += ledger.beam.lost_ns_by_reason.contains("timeslices_missing") ? 1 : 0;
    for (const Source& source : sources_) {
      if (!is_whole || policy_->slicer().announced_until_ns(source.id) != kEndOfTime) continue;
      for (const Loss& loss : source.losses) {
        require(loss.effect == Loss::Effect::kCount || loss.time.end_ns <= ledger.end_ns,
                "the ledger ends before a loss");
      }
    }
  }

  void check_the_end() {
    std::map<std::uint64_t, const Record*> records;
    Tally tally;
    for (const Store& store : stores_) {
      require(store.synced == store.file.size(), "the run ends before a record is durable");
      for (const Record& record : store.file) {
        require(records.emplace(record.cargo.slice.number, &record).second, "a slice ends twice");
        tally.count(record.entry());
        check_record(record);
      }
    }
    require(tally == policy_->ledger().tally(), "the scheduler's ledger is not that of the stores");
    Watermark end;
    for (const auto& [number, record] : records) {
      const Slice& slice = record->cargo.slice;
      require(number == end.slices && slice.since_ns == end.until_ns, "the ledger has a hole or an overlap");
      end = {number + 1, slice.core.end_ns};
    }
    check_hits(records);
    check_live_time(records);
    coverage_.tally += tally;
  }

  Network net_;
  Coverage& coverage_;
  bool trace_;

  Plan plan_{};
  int sub_farms_ = 1;
  std::int64_t read_ahead_ns_ = 0;
  std::int64_t last_ns_ = 0;
  std::optional<std::int64_t> poison_ns_;  ///< The slice with this time kills every worker, or fails on it.
  bool poison_kills_ = false;

  std::deque<Source> sources_;
  std::deque<Builder> builders_;
  std::deque<Worker> workers_;
  std::deque<Store> stores_;
  std::vector<Daemon*> daemons_;
  Process scheduler_;
  std::optional<Policy> policy_;
  double clock_ = 0;
  std::uint64_t names_ = 0;
  bool has_started_ = false;

  RangeSet durable_;
  std::int64_t cell_windows_ = 1;
  Sources overdue_;  ///< The sources that a scheduler has had to do without for their whole time-out.
  std::map<std::uint64_t, std::uint32_t> blamed_;
  std::set<std::uint64_t> convicted_;  ///< The slices that may be set aside.
};

}  // namespace

void play_history(std::uint64_t seed, Coverage& coverage, bool trace) { History(seed, coverage, trace).play(); }

}  // namespace fles::scheduler::test
