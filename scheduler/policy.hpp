#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/intake.hpp"
#include "scheduler/ledger.hpp"
#include "scheduler/orders.hpp"
#include "scheduler/plan.hpp"
#include "scheduler/pool.hpp"
#include "scheduler/slicer.hpp"

namespace fles::scheduler {

enum class Course { kRunning, kDraining, kStopping };

/// What a policy must know of its predecessor beyond the ledger.
struct Handover {
  /// A successor may cut the time anew, so slices are known by their cores.
  struct Failures {
    TimeRange core;
    std::uint32_t failures;
    std::uint32_t attempts;
  };

  bool paused = false;
  Course course = Course::kRunning;
  std::int64_t end_window = kEndOfTime;  ///< Slicer::end_window()
  std::vector<Failures> failures{};
};

/// Decides who does what. It has no sockets and no clock: tell it the time and what happened, then ask it for orders.
/// docs/algorithms/protocol.md has the rules.
///
/// A slice is cut, built, processed and committed. It holds credit at its builder and its workers until the commit,
/// and is cut only when a worker will soon have room, which bounds the memory of every daemon. Events may be lost,
/// repeated or late. A daemon that joins is taken to hold no slice, and replaces any of the same id.
class Policy {
 public:
  /// A scheduler that takes a run over passes the ledger of the stores, which by then refuse its predecessor's orders.
  explicit Policy(const Plan& plan, Ledger ledger = {}, double now = 0, Handover handover = {});
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  /// Sets the time in seconds. Call it before each batch of events, and a few times in each of the plan's periods.
  void advance(double now);

  // Daemons.

  void source_joined(Id source);
  void source_lost(Id source) { intake_.lost(source, now_); }
  void builder_joined(Id builder, Credit credit, const std::string& sub_farm = {});
  void builder_lost(Id builder);
  void worker_joined(Id worker, Credit credit, std::uint64_t preferred_hits, const std::string& sub_farm = {});
  /// Any of its slices may have killed it, so each has used up a try.
  void worker_died(Id worker) { remove_worker(worker, true); }
  /// The same, but its slices are not to blame.
  void worker_left(Id worker) { remove_worker(worker, false); }
  /// What it holds already need not be told: a repeated order brings the commit again.
  void store_joined(Id store);
  /// The slices that it may have recorded wait for it. All others go to the stores that are left.
  void store_lost(Id store);

  // Slices. What is late or a repeat changes nothing, and gives false or nothing.

  /// Throws std::invalid_argument if the announcement makes no sense.
  bool announced(Id source, const Announcement& announcement) { return slicer_.announce(source, announcement); }
  /// The builder holds the slice, which has `bytes` with its halo, and nothing from the `missing` sources.
  bool built(Id builder, std::uint64_t slice, std::uint64_t bytes, Sources missing = {});
  /// The worker has met an error, and lives on.
  bool failed(Id worker, std::uint64_t slice, std::uint32_t attempt);
  /// A store has made a record of the slice durable. Returns the seconds since its cut.
  std::optional<double> committed(std::uint64_t slice, std::uint32_t attempt, Reason reason = Reason::kNone);

  // Commands.

  /// The open slices are finished, and no more are started.
  void pause();
  void resume();
  /// The run ends once what has been taken in is finished.
  void drain();
  /// The run ends once the open slices are recorded as dropped.
  void stop();
  /// It gets no more slices, and is dismissed when it has finished. False if there is no such worker.
  bool drain_worker(Id worker);
  /// As Slicer::add_border().
  void add_border(std::int64_t ns) { slicer_.add_border(ns); }

  /// What follows from everything that has happened since the last call.
  [[nodiscard]] std::vector<Order> take_orders();

  // The state.

  /// The open slices, by what they wait for.
  struct Depths {
    std::size_t builder = 0;
    std::size_t building = 0;
    std::size_t worker = 0;
    std::size_t processing = 0;
    std::size_t abandoned = 0;  ///< For the store's record.
  };

  [[nodiscard]] bool finished() const { return open_.empty() && slicer_.exhausted(); }
  [[nodiscard]] bool paused() const { return paused_; }
  [[nodiscard]] Course course() const { return course_; }
  [[nodiscard]] std::size_t open_slices() const { return open_.size(); }
  /// It looks at every open slice.
  [[nodiscard]] Depths depths() const;
  /// The latest slice that lacks no data and that a builder holds, with that builder.
  [[nodiscard]] std::optional<std::pair<Slice, Id>> latest_whole_slice() const;
  [[nodiscard]] Handover handover() const;
  /// It rises with each command or failure that a successor must know of.
  [[nodiscard]] std::uint64_t handover_version() const { return handover_version_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const Slicer& slicer() const { return slicer_; }
  [[nodiscard]] const Pool& builders() const { return builders_; }
  [[nodiscard]] const Pool& workers() const { return workers_; }

 private:
  struct Attempt {
    Id worker;
    std::uint32_t number;
    double since;
    bool alone;
  };
  struct OpenSlice {
    Slice slice;
    std::uint64_t bytes;
    double cut_at;
    Reason abandoned = Reason::kNone;
    std::optional<Id> builder{};
    bool built = false;
    double building_since = 0;
    std::optional<Id> slow_builder{};
    int moves = 0;  ///< Away from slow builders.
    std::vector<Attempt> running{};
    std::uint32_t attempts = 0;
    std::uint32_t failures = 0;
    std::optional<Id> last_worker{};
    std::optional<Id> store{};  ///< Set by the first order that names one. No other may then have its record.
    bool set_back = false;      ///< It waits for that store, and holds no credit.
    bool was_released = false;  ///< By a builder that may get it again.
    double repeat_at = 0;
    double repeat_s = 0;
    std::set<std::uint64_t>* queue = nullptr;  ///< The one in which it waits.

    [[nodiscard]] bool dropped() const { return outcome_of(abandoned) == Outcome::kDropped; }
    [[nodiscard]] bool runs_on(Id worker) const {
      return std::ranges::find(running, worker, &Attempt::worker) != running.end();
    }
  };
  using Queue = std::set<std::uint64_t>;  ///< The oldest slice goes first.

  // policy.cpp: what happens to slices.
  [[nodiscard]] OpenSlice* find(std::uint64_t slice);
  void remove_worker(Id worker, bool died);
  /// Takes an attempt from a worker that will not finish it.
  void give_up(OpenSlice& open, Id worker, std::optional<Reason> failure);
  void end_attempt(OpenSlice& open, Id worker);
  void take_from_builder(OpenSlice& open);
  /// Takes it from its builder and workers, and tells them.
  void withdraw(OpenSlice& open);
  void drop(OpenSlice& open, Reason reason);
  /// Puts it into the queue of what it lacks, if anything.
  void requeue(OpenSlice& open);
  void enqueue(OpenSlice& open, Queue* queue);
  /// Gives the orders that would move it on. A repeat waits longer for the next one.
  void press(OpenSlice& open, bool is_repeat = false);
  void sweep();
  /// For a slice that has not moved on in time.
  void repeat(OpenSlice& open);
  /// Chooses one if it has none yet.
  [[nodiscard]] bool find_store(OpenSlice& open) const;
  void set_back_slices_of_lost_stores();
  void take_up(OpenSlice& open);
  /// True if that changes it.
  bool do_without_excused(Slice& slice) const;

  // assignment.cpp: who gets them.
  [[nodiscard]] std::size_t sub_farm_named(const std::string& name);
  [[nodiscard]] bool wants_slice() const;
  void cut_slices();
  void inherit_failures(OpenSlice& open);
  void assign_builders();
  [[nodiscard]] std::optional<Id> choose_builder(std::uint64_t bytes, std::optional<Id> shunned) const;
  void assign_suspects();
  void assign_workers();
  void serve(Queue& queue, std::size_t sub_farm, std::size_t most);
  /// How many slices a sub-farm's workers have, or are about to get.
  [[nodiscard]] std::size_t load_of(std::size_t sub_farm) const;
  void back_up(OpenSlice& open);
  void start_attempt(OpenSlice& open, Id worker, bool alone = false);

  struct SubFarm {
    Queue built;
    std::size_t building = 0;
  };

  Plan plan_;
  double now_;
  double sweep_at_;
  Ledger ledger_;
  Slicer slicer_;
  Intake intake_;
  Pool builders_;
  Pool workers_;
  std::vector<bool> store_present_;
  std::map<std::string, std::size_t> sub_farm_numbers_;
  std::deque<SubFarm> sub_farms_;
  std::uint64_t target_hits_ = 0;
  bool paused_ = false;
  Course course_ = Course::kRunning;

  std::uint64_t handover_version_ = 0;
  std::vector<Handover::Failures> inherited_;  ///< Of times that have not been cut again.
  double cut_at_;

  std::map<std::uint64_t, OpenSlice> open_;
  std::size_t dropped_ = 0;   ///< Of the open slices.
  std::size_t set_back_ = 0;  ///< Likewise.
  Queue unbuilt_;
  Queue suspects_;                 ///< They have failed, and wait for a worker to themselves.
  std::set<Id> clearing_;          ///< The workers that are running empty for them.
  std::size_t more_clearing_ = 0;  ///< Beyond one a suspect, because some may be stuck.
  std::vector<Order> orders_;
};

}  // namespace fles::scheduler
