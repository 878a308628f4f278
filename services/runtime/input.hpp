#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/slices/feed.hpp"
#include "reco/data/digis.hpp"
#include "sim/options.hpp"

// The one way in which commands and daemons name their input. Faults in files throw FileError, and choices that make no
// sense throw std::invalid_argument.
namespace fles::farm {

struct InputChoice {
  std::filesystem::path setup;  ///< Empty: that of the input folder.
  /// A file, a folder or a publisher's address; or several of flesnet's archives and sequences.
  std::vector<std::string> from{};
  io::Ordering order = io::Ordering::kCheckFirst;      ///< Of a table of hits.
  std::filesystem::path mapping{};                     ///< Of flesnet's data. Empty: mapping.toml beside them.
  std::optional<std::uint64_t> timeslices{};           ///< Ends flesnet's data after so many.
  std::optional<double> duration_s{};                  ///< Ends an endless input after so long.
  std::optional<sim::SimulationOptions> simulation{};  ///< In place of `from`.
};

enum class InputKind { kHitTable, kHitSlices, kDigiSlices, kFlesnet, kSimulation };

/// A file is recognised by its content, and a pipe by its suffix. Also checks that the choice's parts fit together.
[[nodiscard]] InputKind kind_of(const InputChoice& choice);
/// A simulation gives hits all the same if its setup has layers behind the tracker; digi_halo_of() tells.
[[nodiscard]] inline bool holds_digis(InputKind kind) { return kind >= InputKind::kDigiSlices; }
/// A publisher, or a simulation without a number of events. It ends at its limit, or once input_should_end().
[[nodiscard]] bool is_endless(const InputChoice& choice);

/// For a command with an endless input: lets Ctrl-C end that, and tells the user.
void offer_ctrl_c(const InputChoice& choice);

/// Empty if none is named and the input is no folder.
[[nodiscard]] std::filesystem::path setup_file_of(const InputChoice& choice);
/// The setup to reconstruct with. A simulation adds the constants that it has drawn.
[[nodiscard]] Setup setup_of(const InputChoice& choice);
/// HitFinder::halo_ns() if the input is digis. It names the setup's file if that cannot be read out.
[[nodiscard]] std::optional<std::int64_t> digi_halo_of(const InputChoice& choice, const Setup& setup);
/// What the user should know if the input is digis, or nothing.
[[nodiscard]] std::optional<std::string> warning_for_digis(const Setup& setup);

/// All files that the input is read from, or its publisher, and then its mapping or its generator's file.
[[nodiscard]] std::vector<std::string> input_names(const InputChoice& choice);

struct Input {
  std::variant<io::Feed<Hits>, io::Feed<Digis>> feed;
};

/// Damage in mid-file ends the feed with a fault(), but a bad row in a table throws. Only a table needs `setup`, and
/// only a slice file uses `threads`.
[[nodiscard]] Input open_input(const InputChoice& choice, const Setup& setup,
                               io::StationMask stations = io::kAllStations, int threads = 1);

}  // namespace fles::farm
