#include "services/runtime/input.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <stdexcept>

#include "io/flesnet/digi_reader.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/flesnet/links.hpp"
#include "io/inputs/files.hpp"
#include "io/setup/setup_file.hpp"
#include "io/slices/slice_file.hpp"
#include "io/text/toml_table.hpp"
#include "reco/detector/layout.hpp"
#include "reco/hit_finder.hpp"
#include "reco/pipeline.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/division.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/ticker.hpp"
#include "sim/hit_simulation.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

InputKind recognise(const InputChoice& choice) {
  if (choice.simulation.has_value() == !choice.from.empty()) {
    throw std::invalid_argument("name either an input or a simulation");
  }
  // Only its own source need see an archive, and says so if it is none.
  if (!choice.sources.empty()) return InputKind::kFlesnet;
  return choice.simulation ? InputKind::kSimulation : io::kind_of_input(choice.from);
}

std::vector<std::string> files_of(const InputChoice& choice) { return io::files_of_input(choice.from); }

fs::path mapping_file_of(const InputChoice& choice) {
  return choice.mapping.empty() ? io::mapping_beside(choice.from.front()) : choice.mapping;
}

/// Says when Ctrl-C has come, or the duration has passed since the first question.
std::function<bool()> stop_of(const InputChoice& choice) {
  return [duration_s = choice.duration_s, watch = std::optional<Stopwatch>()]() mutable {
    if (!watch) watch.emplace();
    return input_should_end() || (duration_s && watch->seconds() >= *duration_s);
  };
}

template <class Table, class Simulation>
class Simulated final : public io::Source<Table> {
 public:
  Simulated(const InputChoice& choice, const Setup& setup)
      : simulation_(setup, choice.simulation.value()), stop_(stop_of(choice)) {}

  [[nodiscard]] io::SourceState read(Table& rows) override {
    return stop_() ? io::SourceState::kEnded : simulation_.read(rows);
  }
  [[nodiscard]] io::Losses losses() const override { return simulation_.losses(); }
  [[nodiscard]] std::int64_t complete_until_ns() const override { return simulation_.complete_until_ns(); }

 private:
  Simulation simulation_;
  std::function<bool()> stop_;
};

/// The detectors behind the tracker have no digis.
bool is_simulated_as_hits(const Setup& setup) { return !setup.downstream.layers.empty(); }

io::Stream open_simulation(const InputChoice& choice, io::OnFault on_fault, io::StationMask stations) {
  const Setup setup = io::read_setup(choice.setup);
  if (is_simulated_as_hits(setup)) {
    return io::Stream(
        io::Feed<Hits>(std::make_unique<Simulated<Hits, sim::HitSimulation>>(choice, setup), on_fault, stations));
  }
  return io::Stream(
      io::Feed<Digis>(std::make_unique<Simulated<Digis, sim::Simulation>>(choice, setup), on_fault, stations));
}

constexpr io::OnFault kSalvage = io::OnFault::kEnd;

io::StationMask stations_of(const Reading& reading) {
  io::StationMask mask = 0;
  for (std::size_t station = reading.source; station < kMaxStations; station += reading.sources)
    mask |= io::StationMask{1} << station;
  return mask;
}

io::Stream::AnyFeed open_flesnet(const InputChoice& choice, const Setup& setup, const Reading& reading) {
  const Mapping mapping = io::flesnet::read_mapping(mapping_file_of(choice));
  const io::flesnet::Ending ending{choice.timeslices, stop_of(choice)};
  if (reading.unpack) return io::Feed<Digis>(io::flesnet::open_digis(files_of(choice), mapping, ending), kSalvage);

  io::flesnet::RawOptions options{.ending = ending,
                                  .takes_link = link_filter(choice, mapping, reading),
                                  .expected_links = io::flesnet::expected_links(mapping, setup),
                                  .threads = reading.threads,
                                  .allocate = reading.allocate,
                                  .on_timeslice = reading.on_timeslice,
                                  .borrow = reading.borrow};
  std::uint32_t stride = 1;
  if (reading.own_input && choice.build_nodes) {
    stride = reading.sources;
    options.node = {reading.source, reading.sources, is_endless(choice)};
  } else if (reading.own_input) {
    options.expected_links = links_by_source(choice, setup, mapping, reading.sources).at(reading.source);
  }
  return io::Feed<io::Epochs>(
      std::make_unique<io::flesnet::RawReader>(
          io::flesnet::open_timeslices(files_of(choice), io::flesnet::Order::kByTime, stride), std::move(options)),
      kSalvage);
}

/// Empty if there is none.
fs::path downstream_file_of(const InputChoice& choice, const Setup& setup) {
  if (!choice.downstream.empty() || choice.simulation || setup.downstream.layers.empty() ||
      !holds_digis(kind_of(choice)))
    return choice.downstream;
  return io::downstream_beside(choice.from.front());
}

InputForm form_without_conditions(const InputChoice& choice, const Setup& setup) {
  const InputKind kind = kind_of(choice);
  if (!holds_digis(kind) || (choice.simulation && is_simulated_as_hits(setup))) return {};
  std::int64_t halo_ns = 0;
  try {
    halo_ns = digi_halo_ns(setup);
  } catch (const SetupError& error) {
    throw io::FileError(setup_file_of(choice), error.what());
  }
  if (kind != InputKind::kFlesnet) return {halo_ns};
  const fs::path file = mapping_file_of(choice);
  InputForm form{.mapping_text = io::read_toml_text(file)};
  form.mapping = io::flesnet::parse_mapping(form.mapping_text, file);
  form.digi_halo_ns = halo_ns + form.mapping.reach_ns();
  return form;
}

}  // namespace

InputKind kind_of(const InputChoice& choice) {
  const InputKind kind = recognise(choice);
  if (kind != InputKind::kFlesnet && (!choice.mapping.empty() || choice.timeslices)) {
    throw std::invalid_argument("a mapping and a number of timeslices are for flesnet's data, which this input is not");
  }
  if (!choice.downstream.empty() && kind != InputKind::kFlesnet && kind != InputKind::kDigiSlices) {
    throw std::invalid_argument("downstream hits go beside a file of digis or flesnet's data, which this input is not");
  }
  if (choice.duration_s && !(*choice.duration_s > 0)) throw std::invalid_argument("a duration must be positive");
  if (choice.duration_s && !is_endless(choice)) {
    throw std::invalid_argument("a duration is for a publisher, or a simulation without a number of events");
  }
  return kind;
}

bool is_endless(const InputChoice& choice) {
  if (!choice.simulation) return std::ranges::any_of(choice.from, io::flesnet::is_publisher);
  return !choice.simulation->events && choice.simulation->collisions.is_built_in();
}

void offer_ctrl_c(const InputChoice& choice) {
  if (!is_endless(choice)) return;
  end_input_on_interrupt();
  std::puts("Ctrl-C ends the input and keeps the result; a second one gives it up");
  std::fflush(stdout);
}

fs::path setup_file_of(const InputChoice& choice) {
  if (!choice.setup.empty() || choice.from.empty() || !io::is_folder(choice.from.front())) return choice.setup;
  return fs::path(choice.from.front()) / "setup.toml";
}

fs::path mapping_named_by(const InputChoice& choice) {
  return !choice.mapping.empty() || kind_of(choice) == InputKind::kFlesnet ? mapping_file_of(choice) : fs::path();
}

Setup setup_of(const InputChoice& choice) {
  const fs::path file = setup_file_of(choice);
  if (file.empty()) {
    static_cast<void>(kind_of(choice));  // A mistyped folder is the likelier cause.
    throw std::invalid_argument("this input needs a setup; name one with --setup");
  }
  const Setup setup = io::read_setup(file);
  try {
    return choice.simulation ? sim::Simulation(setup, *choice.simulation).setup() : setup;
  } catch (const SetupError& error) {
    throw io::FileError(file, error.what());
  }
}

std::vector<io::Conditions> conditions_of(const InputChoice& choice, const Setup& setup) {
  if (choice.conditions.empty()) return {};
  return io::read_conditions(choice.conditions, setup, window_grid(setup));
}

InputForm form_of(const InputChoice& choice, const Setup& setup) {
  InputForm form = form_without_conditions(choice, setup);
  form.conditions = conditions_of(choice, setup);
  for (const io::Conditions& each : form.conditions) {
    const Halos halos = halos_under(each, setup, form.mapping, form.digi_halo_ns.has_value());
    form.least_window_halo_ns = std::max(form.least_window_halo_ns, halos.of_windows_ns);
    if (form.digi_halo_ns) form.digi_halo_ns = std::max(*form.digi_halo_ns, halos.of_digis_ns);
  }
  return form;
}

std::uint64_t slice_rows(std::uint64_t preferred_hits, std::uint64_t bytes_per_row) {
  // A GPU would take gigabytes at once. But it waits for its input, and shorter slices let reading and computing
  // overlap.
  constexpr std::uint64_t kMostBytes = 320'000'000;
  // A core takes far smaller batches of hits than of digis, whose halos cost more.
  constexpr std::uint64_t kSmallerBatches = 4;
  return std::min(bytes_per_row == kBytesPerHit ? preferred_hits / kSmallerBatches : preferred_hits * kDigisPerHit,
                  kMostBytes / bytes_per_row);
}

std::optional<std::string> warning_for(const InputChoice& choice, const Setup& setup) {
  if (setup.downstream.layers.empty() || choice.simulation || !holds_digis(kind_of(choice)) ||
      !downstream_file_of(choice, setup).empty())
    return std::nullopt;
  if (layers_join_tracker(setup)) {
    return "the input is digis, but the strips alone are too few for a track; --downstream or input.downstream names "
           "the hits of the other stations";
  }
  return "the input is digis, which the detectors behind the tracker do not have, so no track will be identified; "
         "--downstream or input.downstream names their hits";
}

std::vector<std::string> input_names(const InputChoice& choice, const Setup& setup) {
  std::vector<std::string> names;
  for (const std::string& name : files_of(choice)) {
    if (!io::flesnet::is_sequence(name)) {
      names.push_back(name);
      continue;
    }
    for (const fs::path& file : io::flesnet::files_of(name)) names.push_back(file);
  }
  if (kind_of(choice) == InputKind::kFlesnet) names.push_back(mapping_file_of(choice));
  if (const fs::path file = downstream_file_of(choice, setup); !file.empty()) names.push_back(file);
  if (choice.simulation && !choice.simulation->collisions.is_built_in()) {
    names.push_back(choice.simulation->collisions.source);
  }
  return names;
}

void check_result_folder(const InputChoice& choice, const Setup& setup, const io::ResultFolder& folder) {
  std::vector<std::string> inputs = input_names(choice, setup);
  // A result's own settings are written again as they are, unless a simulation adds to them.
  std::erase_if(inputs, [](const std::string& name) { return name.ends_with(io::result_file::kMapping); });
  if (choice.simulation) inputs.push_back(setup_file_of(choice));
  folder.check_spares(inputs);
}

io::Stream open_input(const InputChoice& choice, const Setup& setup, const Reading& reading) {
  const InputKind kind = kind_of(choice);
  if (kind == InputKind::kSimulation) return open_simulation(choice, kSalvage, stations_of(reading));
  const std::string file = files_of(choice).front();
  if (!holds_digis(kind))
    return io::Stream(io::open_hits(file, setup, choice.order, stations_of(reading), reading.threads));

  std::optional<io::Feed<Hits>> beside;
  if (const fs::path hits = downstream_file_of(choice, setup); !hits.empty() && !reading.unpack)
    beside.emplace(io::open_hits_beside(hits, setup, stations_of(reading), reading.threads));
  if (kind == InputKind::kFlesnet) return io::Stream(open_flesnet(choice, setup, reading), std::move(beside));
  return io::Stream(
      io::Feed<Digis>(std::make_unique<io::SliceReader<Digis>>(file, stations_of(reading), reading.threads), kSalvage),
      std::move(beside));
}

}  // namespace fles::farm
