#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "scheduler/credit.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

/// The builders or the workers, with the slices that they hold. Those with room are kept in order of merit, so that
/// no call looks at all of them.
class Pool {
 public:
  /// Whether it takes new slices, and if not, why.
  enum class State { kOpen, kReserved, kDraining };

  struct Member {
    Account account;
    std::size_t sub_farm = 0;
    State state = State::kOpen;
    std::map<std::uint64_t, std::uint64_t> bytes_by_slice{};
    double seconds_per_hit = 0;  ///< Of late. Zero until it is known.
    double finished_at = 0;      ///< Its last slice.
    std::uint64_t turn = 0;
  };

  struct SubFarm {
    std::size_t members = 0;
    std::size_t slots = 0;  ///< Of the members that are not draining.
    std::size_t slices = 0;
  };

  using Filter = std::function<bool(Id)>;

  void add(Id id, Credit credit, std::size_t sub_farm);
  /// It must hold no slice.
  void remove(Id id);
  void set_state(Id id, State state);
  /// Also corrects the bytes of a slice that it holds.
  void charge(Id id, std::uint64_t slice, std::uint64_t bytes);
  void refund(Id id, std::uint64_t slice);
  /// Learns its speed from a slice that it was given at `since`.
  void measure(Id id, std::uint64_t hits, double since, double now);

  /// The least busy member with room for so many bytes. Of equals the fastest, and then they take turns.
  [[nodiscard]] std::optional<Id> best(std::size_t sub_farm, std::uint64_t bytes, const Filter& wanted = {}) const;
  /// The same over all sub-farms, even if it is full, as long as it is open.
  [[nodiscard]] std::optional<Id> least_busy(const Filter& wanted = {}) const;

  /// The seconds that it needs for a slice; until that is known, what the others have needed of late, or zero.
  [[nodiscard]] double need_of(Id id, std::uint64_t hits) const;

  [[nodiscard]] const Member* find(Id id) const;
  [[nodiscard]] const Member& at(Id id) const { return members_.at(id); }
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] std::size_t slots() const { return slots_; }
  [[nodiscard]] SubFarm sub_farm(std::size_t index) const;

 private:
  /// Full or not, slots in use, speed, turn.
  using Rank = std::tuple<bool, std::uint32_t, double, std::uint64_t, Id>;
  struct Group {
    SubFarm totals;
    std::set<Rank> open;
  };

  [[nodiscard]] static Rank rank_of(Id id, const Member& member);
  /// Every change to a member lies between these two.
  Member& withdraw(Id id);
  void enter(Id id, const Member& member);

  std::unordered_map<Id, Member> members_;
  std::vector<Group> groups_;
  std::size_t slots_ = 0;
  std::uint64_t turn_ = 0;
  double seconds_per_hit_ = 0;
};

}  // namespace fles::scheduler
