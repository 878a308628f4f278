#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/flesnet/raw_reader.hpp"
#include "io/inputs/files.hpp"
#include "io/results/result_folder.hpp"
#include "io/setup/conditions_file.hpp"
#include "io/setup/menu_file.hpp"
#include "io/slices/stream.hpp"
#include "reco/detector/mapping.hpp"
#include "sim/options.hpp"

// The one way in which commands and daemons name their input. Faults in files throw FileError, and choices that make no
// sense throw std::invalid_argument.
namespace fles::farm {

/// What one source of a farm reads, if each has an input of its own.
struct SourceInput {
  std::vector<std::string> from{};
  std::vector<std::uint16_t> links{};  ///< Their eq_ids. Empty: its share of the mapping's.
};

struct InputChoice {
  std::filesystem::path setup;  ///< Empty: that of the input folder.
  /// A file, a folder or a publisher's address; or several of flesnet's archives and sequences.
  std::vector<std::string> from{};
  io::Ordering order = io::Ordering::kCheckFirst;      ///< Of a table of hits.
  std::filesystem::path mapping{};                     ///< Of flesnet's data. Empty: mapping.toml beside them.
  std::optional<std::uint64_t> timeslices{};           ///< Ends flesnet's data after so many.
  std::optional<double> duration_s{};                  ///< Ends an endless input after so long.
  std::optional<sim::SimulationOptions> simulation{};  ///< In place of `from`.
  /// Hits beside digis or raw words. Empty: downstream.slices beside those, if the setup has detectors behind the
  /// tracker.
  std::filesystem::path downstream{};
  std::vector<SourceInput> sources{};  ///< If there are any, `from` has the inputs of them all.
  bool build_nodes = false;            ///< Each of those has all links, in every n-th timeslice.
  std::filesystem::path conditions{};
};

/// Lets a simulation embed the channels of the run's menu.
inline void embed_from(const io::MenuChoice& menu, InputChoice& choice) {
  if (choice.simulation) choice.simulation->collisions.menu = menu.file;
}

using io::InputKind;

/// A file is recognised by its content, and a pipe by its suffix. Also checks that the choice's parts fit together.
[[nodiscard]] InputKind kind_of(const InputChoice& choice);
/// A simulation gives hits all the same if its setup has layers behind the tracker; form_of() tells.
/// A publisher, or a simulation without a number of events. It ends at its limit, or once input_should_end().
[[nodiscard]] bool is_endless(const InputChoice& choice);

/// For a command with an endless input: lets Ctrl-C end that, and tells the user.
void offer_ctrl_c(const InputChoice& choice);

/// Empty if none is named and the input is no folder.
[[nodiscard]] std::filesystem::path setup_file_of(const InputChoice& choice);
/// The one that is named, or else lies beside flesnet's data. Empty if there is none.
[[nodiscard]] std::filesystem::path mapping_named_by(const InputChoice& choice);
/// The setup to reconstruct with. A simulation adds the constants that it has drawn.
[[nodiscard]] Setup setup_of(const InputChoice& choice);
[[nodiscard]] std::vector<io::Conditions> conditions_of(const InputChoice& choice, const Setup& setup);
/// What the rows of an input are.
struct InputForm {
  /// Unset for hits. Otherwise HitFinder::halo_ns(), and for raw words Mapping::reach_ns() more.
  std::optional<std::int64_t> digi_halo_ns{};
  std::string mapping_text{};  ///< Empty unless they are raw words.
  Mapping mapping{};
  std::vector<io::Conditions> conditions{};  ///< Both halos are large enough for each.
  std::int64_t least_window_halo_ns = 0;

  /// The grid of the run's own setup, with that halo.
  [[nodiscard]] WindowGrid widened(WindowGrid grid) const {
    grid.halo_ns = std::max(grid.halo_ns, least_window_halo_ns);
    return grid;
  }

  [[nodiscard]] std::uint64_t bytes_per_row() const {
    if (!digi_halo_ns) return kBytesPerHit;
    return mapping_text.empty() ? kBytesPerDigi : kBytesPerWord;
  }
};

/// It names the setup's file if that cannot be read out.
[[nodiscard]] InputForm form_of(const InputChoice& choice, const Setup& setup);

/// How many rows of that size a slice should have, for a Pipeline::preferred_hits().
[[nodiscard]] std::uint64_t slice_rows(std::uint64_t preferred_hits, std::uint64_t bytes_per_row);

/// What the user should know of this input, or nothing.
[[nodiscard]] std::optional<std::string> warning_for(const InputChoice& choice, const Setup& setup);

/// All files that the input is read from, or its publisher, and then its mapping, downstream hits or generator's file.
[[nodiscard]] std::vector<std::string> input_names(const InputChoice& choice, const Setup& setup);

/// Refuses a folder whose new result would harm the input.
void check_result_folder(const InputChoice& choice, const Setup& setup, const io::ResultFolder& folder);

/// How an input is read, and which share of it.
struct Reading {
  std::uint32_t source = 0, sources = 1;  ///< It takes every so many of the stations, or of the links of raw words.
  int threads = 1;
  bool unpack = false;                            ///< Whether to give digis for raw words, and nothing beside them.
  io::BlockAllocator allocate{};                  ///< For raw words.
  std::function<void(TimeRange)> on_timeslice{};  ///< It gets the core of each one that is taken in.
  bool own_input = false;                         ///< Whether it reads only InputChoice::sources[source].
  io::flesnet::Borrow borrow{};
};

/// Damage in mid-file ends the stream with a fault(), but a bad row in a table throws. Only a table needs `setup`.
[[nodiscard]] io::Stream open_input(const InputChoice& choice, const Setup& setup, const Reading& reading = {});

}  // namespace fles::farm
