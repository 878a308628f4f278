#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "io/flesnet/losses.hpp"
#include "io/flesnet/records.hpp"
#include "reco/data/losses.hpp"

namespace fles::io::flesnet {

/// Finds the times for which a stream of timeslices lacks data.
class Coverage {
 public:
  /// `expected` is in order. Losses of single links are found only for those that `takes_link`, if that is set.
  Coverage(std::vector<std::uint16_t> expected, std::function<bool(std::uint16_t)> takes_link)
      : expected_(std::move(expected)), takes_link_(std::move(takes_link)) {}

  /// They must come in order of time.
  void enter(const Timeslice& timeslice, Losses& counts);
  /// A microslice of the last timeslice is damaged, and so many of its words are left out.
  void book(const MicrosliceDescriptor& microslice, const char* reason, std::uint64_t words);
  /// The same for any time of a link.
  void book(std::uint16_t link, TimeRange time, const char* reason, std::uint64_t words);
  /// The last timeslice cannot be read from `ns` on.
  void book_cut(std::int64_t ns);
  /// No timeslice follows.
  void finish();

  /// Those that were found since the last call.
  [[nodiscard]] std::vector<Loss> take() { return std::exchange(losses_, {}); }

 private:
  struct Seen {
    std::uint64_t index;
    TimeRange core;
    bool has_exact_core;
    double words_per_ns;
  };

  void book_gap(const Timeslice& timeslice, const Seen& now, Losses& counts);
  void book_links(const Timeslice& timeslice, const Seen& now, Losses& counts);
  void book_holes(const Component& component, TimeRange core, double words_per_ns, Losses& counts);
  [[nodiscard]] bool takes(std::uint16_t link) const { return !takes_link_ || takes_link_(link); }

  std::vector<std::uint16_t> expected_;
  std::function<bool(std::uint16_t)> takes_link_;
  std::optional<Seen> last_;
  double words_per_ns_before_ = 0;                        ///< Of the last timeslice that had any link.
  std::map<std::uint16_t, const Component*> components_;  ///< The STS's of the last timeslice.
  std::vector<Loss> losses_;
};

}  // namespace fles::io::flesnet
