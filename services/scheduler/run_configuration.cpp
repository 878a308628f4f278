#include "services/scheduler/run_configuration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <vector>

#include "io/flesnet/mapping.hpp"
#include "io/results/legend.hpp"
#include "io/text/toml_table.hpp"
#include "proto/checksums.hpp"
#include "proto/time.hpp"
#include "services/runtime/division.hpp"
#include "services/runtime/text.hpp"
#include "services/store/legend.hpp"
#include "services/store/provenance.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// Of a Hello or an Opening. Negative for hits.
template <class Message>
std::int64_t digi_halo_in(const Message& message) {
  return message.has_digi_halo_ns() ? message.digi_halo_ns() : -1;
}

bool are_equal(const proto::Grid& one, const proto::Grid& other) {
  return one.length_ns() == other.length_ns() && one.halo_ns() == other.halo_ns();
}

std::string_view name_of_keep(bool selected) { return io::name_of(selected ? Keep::kSelected : Keep::kAll); }

std::int64_t unix_ns() { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1); }

/// Its slices may then lack the rows that came late.
bool assumes_order(const proto::Opening& opening) {
  return io::parse_toml(opening.provenance().configuration(), "the run's configuration")["input"]["order"] == "assume";
}

std::vector<const proto::Hello*> hellos_of(const Roster& roster, proto::Role role) {
  std::vector<const proto::Hello*> hellos;
  for (auto entry = roster.entries().lower_bound({role, 0});
       entry != roster.entries().end() && entry->first.first == role; ++entry) {
    if (entry->second.state != Roster::State::kLost) hellos.push_back(&entry->second.hello);
  }
  return hellos;
}

}  // namespace

RunConfiguration::RunConfiguration(const Config& config, const Setup& setup, const io::MenuFile& menu,
                                   const SchedulerOptions& options)
    : config_(config),
      setup_(setup),
      options_(options),
      new_run_(options.run.value_or(draw_name())),
      setup_checksum_(proto::checksum_of(setup)),
      reading_(describe_reading(config)),
      conditions_(config, setup) {
  if (config.farm.run_number) opening_.set_number(*config.farm.run_number);
  opening_.set_stores(config.farm.stores);
  *opening_.mutable_windows() = own_windows_ = proto::encode(window_grid(setup));
  *opening_.mutable_legend() = encode(io::legend_of(menu));
  *opening_.mutable_provenance() = provenance_of(config, setup);
  opening_.set_sensors(!setup.sensors.empty());
  opening_.set_aligned(!setup.alignment.empty());
  conditions_.describe(opening_);
  opening_.set_menu_checksum(proto::checksum_of(menu.menu));
  opening_.set_finder_description(describe_finder(config.worker));
}

std::optional<std::string> RunConfiguration::objection_to(const proto::Hello& hello, const Roster& roster) const {
  const proto::Role role = hello.role();
  const std::string name = name_of(role, hello.id());
  if (!proto::Role_IsValid(role)) return "a daemon has an unknown role";
  if (hello.program_version() != FLES_VERSION) {
    return fmt::format("{} is of fles {}, and the scheduler of fles {}; run one version everywhere", name,
                       printable(hello.program_version()), FLES_VERSION);
  }
  if (hello.has_run_number() != config_.farm.service) return name + " and the scheduler differ in farm.service";
  if (hello.has_run_number() && hello.run_number() != config_.farm.run_number)
    return fmt::format("{} is of run {}, which has ended", name, hello.run_number());
  if (!is_replaceable(role) && hello.id() >= roster.configured(role)) {
    return fmt::format("{} is not part of the farm, which has {}s = {}; ids count from 0", name, name_of(role),
                       roster.configured(role));
  }
  if (is_replaceable(role) && hello.slots() == 0) return name + " offers no room";
  if (opening_.run() != 0 && hello.run() != 0 && hello.run() != opening_.run()) return name + " is of another run";
  if (hello.has_windows() && hello.setup_checksum() != setup_checksum_) {
    return name + " has another setup or field map than the scheduler";
  }
  if (hello.has_windows() && !are_equal(hello.windows(), own_windows_)) {
    return name + " has other time windows than the scheduler; run one version of fles everywhere";
  }
  if (role == proto::ROLE_SOURCE) {
    const std::vector<const proto::Hello*> others = hellos_of(roster, role);
    const std::int64_t halo_ns =
        opening_.run() != 0 ? digi_halo_in(opening_) : digi_halo_in(others.empty() ? hello : *others[0]);
    if (digi_halo_in(hello) != halo_ns) return name + " has another kind of input than the other sources";
    const std::string& mapping =
        opening_.run() != 0 ? opening_.mapping() : (others.empty() ? hello : *others[0]).mapping();
    if (hello.mapping() != mapping) return name + " has another mapping than the other sources";
    return objection_to_input(hello, roster);
  }
  if (role != proto::ROLE_WORKER) return std::nullopt;
  if (hello.engine().finder_description() != opening_.finder_description()) {
    return fmt::format("{} has another finder than the scheduler: {} against {}", name,
                       hello.engine().finder_description(), opening_.finder_description());
  }
  if (hello.menu_checksum() != opening_.menu_checksum()) return name + " has another menu than the scheduler";
  if (hello.keep_selected() != opening_.legend().keep_selected()) {
    return fmt::format(R"({} has keep = "{}", and the scheduler "{}")", name, name_of_keep(hello.keep_selected()),
                       name_of_keep(opening_.legend().keep_selected()));
  }
  return std::nullopt;
}

std::optional<std::string> RunConfiguration::objection_to_input(const proto::Hello& source,
                                                                const Roster& roster) const {
  const std::string name = name_of(proto::ROLE_SOURCE, source.id());
  if (source.reading() != reading_)
    return fmt::format("{} has {}, and the scheduler {}", name, source.reading(), reading_);
  const proto::Provenance* declared = &opening_.provenance();
  const bool has_own_input = !config_.input.sources.empty();
  if (declared->inputs_unseen()) {
    const std::vector<const proto::Hello*> others = hellos_of(roster, proto::ROLE_SOURCE);
    if (others.empty() || has_own_input) return std::nullopt;
    declared = &others[0]->input();
  }
  const std::string difference =
      (has_own_input ? difference_of_share : difference_of_inputs)(*declared, source.input());
  return difference.empty() ? std::nullopt
                            : std::optional(fmt::format("{} is turned away, as the run has {}", name, difference));
}

std::optional<std::uint64_t> RunConfiguration::choose_run(const Roster& roster) const {
  if (roster.present(proto::ROLE_STORE) < roster.configured(proto::ROLE_STORE)) return std::nullopt;
  // A run in progress can do without some daemons, as it could before.
  if (const std::optional<std::uint64_t> run = run_in_progress(roster); run && roster.present(proto::ROLE_SOURCE) > 0)
    return run;
  if (!roster.missing().empty()) return std::nullopt;
  if (!options_.resume) return new_run_;

  std::uint64_t run = 0;
  for (const proto::Hello* store : hellos_of(roster, proto::ROLE_STORE)) {
    if (!store->has_holdings()) continue;
    if (run != 0 && store->holdings().opening().run() != run)
      throw std::runtime_error("the stores' files are of different runs");
    run = store->holdings().opening().run();
  }
  if (run == 0) throw std::runtime_error("there is no run to resume: no store has a file");
  return run;
}

std::optional<std::uint64_t> RunConfiguration::run_in_progress(const Roster& roster) const {
  std::uint64_t unfinished = 0;
  for (const proto::Hello* store : hellos_of(roster, proto::ROLE_STORE)) {
    const proto::Holdings& file = store->holdings();
    if (store->has_holdings() && !file.closed() && difference_to(file.opening()).empty())
      unfinished = file.opening().run();
  }
  for (const auto& [key, entry] : roster.entries()) {
    // A builder or worker may be left over from a run that has nothing to do with this farm.
    const std::uint64_t run = entry.hello.run();
    if (run != 0 && (!is_replaceable(key.first) || run == unfinished)) return run;
  }
  return std::nullopt;
}

scheduler::Ledger RunConfiguration::open(std::uint64_t run, const Roster& roster) {
  opening_.set_run(run);
  opening_.set_started_unix_ns(unix_ns());
  std::optional<std::int64_t> first_ns;
  bool is_sorted_late = false;
  for (const proto::Hello* source : hellos_of(roster, proto::ROLE_SOURCE)) {
    if (source->has_digi_halo_ns()) opening_.set_digi_halo_ns(source->digi_halo_ns());
    opening_.set_mapping(source->mapping());
    is_sorted_late |= source->sorts();
    if (source->has_first_hit_ns()) first_ns = std::min(first_ns.value_or(kMaxTimeNs), source->first_hit_ns());
  }
  opening_.set_first_hit_ns(first_ns.value_or(0));
  take_inputs(roster);
  conditions_.check(opening_);
  if (const std::string& text = opening_.mapping(); !text.empty()) {
    links_ = links_by_source(config_.input, setup_, io::flesnet::parse_mapping(text, "the run's mapping"),
                             config_.farm.sources);
  }

  std::vector<scheduler::Holdings> stores;
  try {
    for (const proto::Hello* store : hellos_of(roster, proto::ROLE_STORE)) {
      stores.push_back(holdings_of(*store, run));
      const proto::Opening& stored = store->holdings().opening();
      if (stored.run() != run) continue;
      std::string difference = difference_to(stored);
      if (difference.empty() && digi_halo_in(stored) != digi_halo_in(opening_))
        difference = "another kind of input, or a version of fles that numbers hits in another way";
      if (difference.empty() && is_sorted_late && assumes_order(stored))
        difference = "a run that took its input to be in time order, which it is not";
      if (stored.store() != store->id()) difference = "another store";
      if (!difference.empty())
        throw std::invalid_argument(fmt::format("the file of store {} is of {}", store->id(), difference));
      const proto::Provenance own = opening_.provenance();
      opening_ = stored;
      // A store's greeting leaves the field out.
      if (own.has_field()) *opening_.mutable_provenance()->mutable_field() = own.field();
    }
    take_handover(roster);
    return scheduler::Ledger(stores);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format("run {:016x} cannot go on: {}", run, error.what()));
  }
}

/// A scheduler need not see the files of its sources.
void RunConfiguration::take_inputs(const Roster& roster) {
  proto::Provenance& own = *opening_.mutable_provenance();
  const std::vector<const proto::Hello*> sources = hellos_of(roster, proto::ROLE_SOURCE);
  if (!own.inputs_unseen() || sources.empty()) return;
  own.clear_inputs();
  own.clear_inputs_unseen();
  if (config_.input.sources.empty()) return own.MergeFrom(sources[0]->input());
  for (const proto::Hello* source : sources) add_share(source->input(), own);
  own.set_inputs_unseen(sources.size() < config_.farm.sources);
}

void RunConfiguration::take_handover(const Roster& roster) {
  bool has_ended = false;
  for (const proto::Hello* store : hellos_of(roster, proto::ROLE_STORE)) {
    if (store->holdings().opening().run() != opening_.run()) continue;
    has_ended |= store->holdings().closed();
    const proto::Handover& held = store->holdings().handover();
    if (std::pair(held.epoch(), held.version()) > std::pair(handover_.epoch(), handover_.version())) handover_ = held;
  }
  // Whoever starts a run again wants it to go on.
  // But a service's scheduler may only have died while it was closing the run.
  if (run_in_progress(roster) || !(options_.resume || (has_ended && !config_.farm.service))) return;
  handover_.clear_paused();
  handover_.clear_draining();
  handover_.clear_stopping();
}

double RunConfiguration::run_seconds() const {
  return opening_.run() == 0 ? 0 : std::max(0.0, static_cast<double>(unix_ns() - opening_.started_unix_ns()) * 1e-9);
}

std::string RunConfiguration::difference_to(const proto::Opening& stored) const {
  if (stored.started_unix_ns() == 0) return "a version of fles that cannot resume";
  if (stored.stores() != opening_.stores()) return "another number of stores";
  if (stored.conditions_checksum() != opening_.conditions_checksum()) return "other conditions";
  if (!are_equal(stored.windows(), opening_.windows())) return "other time windows";
  if (stored.finder_description() != opening_.finder_description()) return "another finder";
  if (stored.menu_checksum() != opening_.menu_checksum()) return "another menu";
  if (stored.legend().keep_selected() != opening_.legend().keep_selected()) return "another keep";
  proto::Provenance own = opening_.provenance();
  if (config_.input.sources.empty() || own.inputs_unseen()) return difference(stored.provenance(), own);
  // Their order depends on who has seen them.
  const std::string of_inputs = difference_of_share(stored.provenance(), own);
  own.set_inputs_unseen(true);
  return of_inputs.empty() ? difference(stored.provenance(), own) : of_inputs;
}

scheduler::Holdings holdings_of(const proto::Hello& store, std::uint64_t run) {
  return store.holdings().opening().run() == run ? decode(store.holdings()) : scheduler::Holdings();
}

}  // namespace fles::farm
