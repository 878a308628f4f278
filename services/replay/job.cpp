#include "services/replay/job.hpp"

#include <fmt/core.h>

#include "calib/monitor.hpp"
#include "io/results/result_writer.hpp"
#include "io/setup/settings_file.hpp"
#include "services/runtime/replay.hpp"
#include "services/runtime/slice_tables.hpp"
#include "services/runtime/topology.hpp"
#include "services/runtime/unit_check.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/provenance.hpp"

namespace fles::farm {
namespace {

/// With the configuration of a farm that would do the same.
proto::Provenance provenance_of_job(const JobOptions& options, const Setup& setup) {
  Config config;
  config.input = options.input;
  config.output.folder = options.out;
  config.selection = options.menu;
  config.farm.slice_ns = options.slice_ns;
  config.worker.resources = options.resources;
  config.worker.settings = options.settings;
  proto::Provenance provenance = provenance_of(config, setup, Scrutiny::kSample);
  // The map is at hand, however large it is.
  provenance.clear_field();
  provenance.clear_setup_file();
  return provenance;
}

class RecoJob {
 public:
  RecoJob(const JobOptions& options, const JobListener& listener)
      : options_(options),
        listener_(listener),
        setup_(setup_of(options.input)),
        menu_(io::read_menu(options.menu)),
        form_(form_of(options.input, setup_)),
        pipeline_(
            setup_, form_.mapping,
            [this, resources = scheduler::take_place(options.resources)](const Setup& setup, const Mapping& mapping) {
              return std::make_unique<Pipeline>(setup, menu_.menu, options_.settings, resources, mapping);
            }) {
    check_units(options.input, setup_);
    if (const auto warning = warning_for(options.input, setup_)) listener.warning(*warning);
    listener.note(
        fmt::format("Back end: {}, threads: {}", pipeline_.present().description(), pipeline_.present().threads()));
  }

  void run(io::Ordering ordering) {
    pipeline_.prepare(nullptr);
    Pipeline& pipeline = pipeline_.present();
    InputChoice choice = options_.input;
    choice.order = ordering;
    io::Stream stream = open_input(choice, setup_, {.threads = pipeline.threads()});
    const io::Legend legend = io::legend_of(menu_);
    check_result_folder(choice, setup_,
                        {options_.out, options_.formats, form_.digi_halo_ns.has_value(), legend.menu_text});
    check_no_farm_writes(options_.out);
    io::ResultWriter writer(options_.out, form_.widened(pipeline.windows()), legend, form_.digi_halo_ns,
                            options_.formats);
    writer.set_threads(pipeline.threads());
    if (!setup_.sensors.empty() || !form_.conditions.empty()) writer.write_sensors();
    if (!setup_.alignment.empty() || !form_.conditions.empty()) writer.write_frames();
    const proto::Provenance provenance = provenance_of_job(options_, setup_);
    if (!provenance.original_events_file().empty()) writer.keep_originals(provenance.original_events_file());
    io::RunReport report = report_of(pipeline, options_.settings);
    report.provenance = decode(provenance);
    report.provenance.program_version = FLES_VERSION;
    report.provenance.field = setup_.field;
    report.provenance.mapping = form_.mapping_text;

    const io::Conditions* judged = nullptr;
    Setup judged_setup;
    std::optional<calib::AlignmentMonitor> alignment(std::in_place, setup_, form_.digi_halo_ns.has_value());
    std::function<void(const SliceInput&, const std::string&)> on_failure;
    if (menu_.menu.analysis)
      on_failure = [&](const SliceInput& input, const std::string& cause) { set_aside(input, cause, writer); };
    const auto take = [&](const SliceInput& input, const SliceOutput& output) {
      writer.append(output);
      const io::Conditions* const conditions = io::conditions_at(form_.conditions, output.core.begin_ns);
      report.provenance.note(conditions);
      if (std::exchange(judged, conditions) != conditions) {
        alignment.reset();
        judged_setup = conditions == nullptr ? setup_ : io::setup_under(*conditions, setup_);
        alignment.emplace(judged_setup, form_.digi_halo_ns.has_value());
      }
      alignment.value().add(input, output);
      listener_.progress(writer.totals());
    };
    replay(stream, form_, options_.slice_ns, pipeline, take, on_failure, &pipeline_);
    report.sorting_seconds = stream.sort_seconds();
    report.losses = stream.losses();
    report.input_fault = stream.fault();
    writer.commit(report);
    if (const auto place = clear_earlier_run(options_.out, options_.overwrite))
      listener_.note("The store files of the earlier run are now in " + place->string());
    listener_.written(writer.totals(), report, alignment.value().verdict());
    if (const std::uint64_t failed = writer.totals().ledger.failed; failed > 0)
      throw std::runtime_error(
          fmt::format("{}; slices set aside: {}; the others have been written", first_failure_, failed));
    io::check_input_was_whole(report.input_fault);
    io::check_hits_made_tracks(writer.totals());
  }

 private:
  void set_aside(const SliceInput& input, const std::string& cause, io::ResultWriter& writer) {
    const std::uint64_t number = writer.totals().ledger.slices();
    writer.append_lost({.outcome = io::Outcome::kFailed,
                        .core = input.core,
                        .rows = input.rows(),
                        .reason = "worker_error",
                        .detail = cause,
                        .losses = input.losses});
    const io::Conditions* const conditions = io::conditions_at(form_.conditions, input.core.begin_ns);
    const SliceTables tables(input, conditions == nullptr ? form_.mapping : mapping_under(*conditions, form_.mapping));
    writer.set_aside().add_slice(number, tables.hits, form_.digi_halo_ns ? &tables.digis : nullptr);
    if (first_failure_.empty()) first_failure_ = cause;
  }

  const JobOptions& options_;
  const JobListener& listener_;
  std::string first_failure_;
  Setup setup_;
  io::MenuFile menu_;
  InputForm form_;
  ConditionedPipeline pipeline_;
};

}  // namespace

io::RunReport report_of(const Pipeline& pipeline, const Settings& settings) {
  return {.backend = std::string(name_of(pipeline.backend())),
          .backend_description = pipeline.description(),
          .threads = pipeline.threads(),
          .finder = std::string(name_of(settings.method)),
          .finder_description = io::describe_finder(settings)};
}

void run_job(JobOptions options, const JobListener& listener) {
  embed_from(options.menu, options.input);
  RecoJob job(options, listener);

  // Most tables are in time order, and checking that first would read them twice.
  try {
    job.run(io::Ordering::kAssume);
  } catch (const io::UnorderedHits&) {
    if (const std::string& name = options.input.from.at(0); std::filesystem::is_other(name)) {
      throw io::FileError(name, "hits from a pipe must be in time order; save them to a file first");
    }
    listener.note("The hits are not in time order: sorting them");
    job.run(io::Ordering::kSort);
  }
}

}  // namespace fles::farm
