#include "services/replay/recorded_job.hpp"

#include <fmt/core.h>

#include "io/files/file_error.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/setup/settings_file.hpp"
#include "io/setup/setup_file.hpp"
#include "proto/checksums.hpp"
#include "services/config/config.hpp"
#include "services/launcher/child.hpp"
#include "services/store/provenance.hpp"
#include "services/store/stored_run.hpp"

namespace fles::farm {
namespace {

std::string name_of_open(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.number()); }

Setup recorded_setup(const proto::Provenance& message) {
  const io::Provenance provenance = decode(message);
  if (provenance.field.values.empty() && !message.setup_file().empty())
    throw io::FileError(message.setup_file(), "the run's field map is no longer there; name its setup with --setup");
  return io::parse_setup(provenance.setup, "the run's setup", provenance.field);
}

Menu menu_of_run(const proto::Legend& legend, const std::filesystem::path& named) {
  Menu menu = named.empty() ? io::parse_menu(legend.menu_text(), "the run's menu") : io::read_menu({named}).menu;
  menu.keep = legend.keep_selected() ? Keep::kSelected : Keep::kAll;
  return menu;
}

/// As difference_of_inputs(). The mapping is the recorded one, whatever has become of its file.
std::string difference_of_data(const proto::Provenance& recorded, const InputChoice& input, const Setup& setup) {
  proto::Provenance now = inputs_of(input, setup, Scrutiny::kClose);
  for (int at = 0; at < std::min(now.inputs_size(), recorded.inputs_size()); ++at) {
    if (now.inputs(at).name() == input.mapping) *now.mutable_inputs(at) = recorded.inputs(at);
  }
  return difference_of_inputs(recorded, now);
}

std::vector<io::Conditions> conditions_in_run(const std::filesystem::path& folder) {
  io::Provenance used;
  StoredRun run(folder, false);
  while (const proto::Record* const record = run.next()) note_conditions(*record, used);
  return used.conditions;
}

void check_can_be_read_again(const InputChoice& input, const Setup& setup) {
  for (const std::string& name : input_names(input, setup)) {
    if (io::flesnet::is_publisher(name))
      throw io::FileError(name, "a publisher does not send the past again; name the archives of the run");
    if (std::error_code ignored; std::filesystem::is_other(name, ignored))
      throw io::FileError(name, "a repair reads its input more than once, so that must be a regular file");
  }
}

}  // namespace

RecordedJob::RecordedJob(const std::filesystem::path& run, const proto::Opening& opening, const JobOverrides& overrides)
    : mapping_file_(memory_file(opening.mapping())) {
  const proto::Provenance& recorded = opening.provenance();
  const auto demand = [&](bool holds, const std::string& cause) {
    if (!holds) throw io::FileError(run, cause);
  };
  demand(opening.program_version() == FLES_VERSION && !recorded.configuration().empty(),
         fmt::format("the run is of fles {}, whose results may differ from those of " FLES_VERSION,
                     opening.program_version()));
  read_job(recorded.configuration(), "the run's configuration", input, settings);
  demand(io::describe_finder(settings) == opening.finder_description(),
         "the run has another finder: " + opening.finder_description());
  input.order = io::Ordering::kCheckFirst;
  input.duration_s.reset();
  input.conditions.clear();
  if (!overrides.from.empty()) input = {.setup = input.setup, .from = overrides.from, .downstream = input.downstream};
  if (!overrides.downstream.empty()) input.downstream = overrides.downstream;
  if (!overrides.setup.empty()) input.setup = overrides.setup;
  if (!opening.mapping().empty()) input.mapping = name_of_open(mapping_file_);

  setup = input.simulation || !overrides.setup.empty() ? setup_of(input) : recorded_setup(recorded);
  demand(proto::checksum_of(setup) == recorded.setup_checksum(), "the run has another setup or field map");
  menu = menu_of_run(opening.legend(), overrides.menu);
  demand(proto::checksum_of(menu) == opening.menu_checksum(), "the run has another menu");

  demand(overrides.from.empty() || opening.mapping().empty() != (io::kind_of_input(input.from) == InputKind::kFlesnet),
         "the run has another kind of input");
  check_can_be_read_again(input, setup);
  const std::string difference = difference_of_data(recorded, input, setup);
  has_own_input = difference.empty();
  demand(has_own_input || (!overrides.from.empty() && !opening.mapping().empty()), "the run has " + difference);
  form = form_of(input, setup);
  if (opening.has_conditions_checksum()) {
    form.conditions = conditions_in_run(run);
    form.least_window_halo_ns = opening.windows().halo_ns();
    if (form.digi_halo_ns) form.digi_halo_ns = std::max(*form.digi_halo_ns, opening.digi_halo_ns());
  }
  demand(form.digi_halo_ns.value_or(0) == opening.digi_halo_ns(), "the run has another kind of input");
}

}  // namespace fles::farm
