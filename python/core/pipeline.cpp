#include "reco/pipeline.hpp"

#include <nanobind/stl/function.h>

#include "io/hits/event_packer.hpp"
#include "io/results/hdf5/result_file.hpp"
#include "python/core/bindings.hpp"
#include "python/core/losses.hpp"
#include "reco/fitter.hpp"
#include "services/replay/job.hpp"

namespace fles::python {
namespace {

template <class Value>
using Array = nb::ndarray<const Value, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

class BoundPipeline {
 public:
  BoundPipeline(const Setup& setup, const io::MenuFile& menu, const Options& options)
      : pipeline(setup, menu.menu, options.settings, options.resources),
        packer_(setup),
        legend_(io::legend_of(menu)),
        report_(farm::report_of(pipeline, options.settings)) {}

  /// Returns the columns and the summary. Hits without times come in order of their `events`.
  nb::tuple run(const std::optional<nb::dict>& hits, const std::optional<nb::dict>& digis,
                const std::optional<Array<std::uint64_t>>& events, const std::vector<LossFields>& lost) {
    std::vector<Loss> losses(lost.size());
    std::ranges::transform(lost, losses.begin(), loss_of);
    coalesce(losses);
    SliceInput input;
    if (hits) input.hits.push_back(hits_in(*hits));
    if (digis) input.digis.push_back(digis_in(*digis));
    MemoryColumns columns;
    std::string summary;
    {
      const nb::gil_scoped_release released;
      if (events) give_times({events->data(), events->size()}, input);
      input.core = core_of(input, losses);
      for (const Loss& loss : losses) book(loss, input);
      summary = describe(pipeline.submit(std::move(input)).get(), columns);
    }
    return nb::make_tuple(columns.take(), summary);
  }

  Pipeline pipeline;

 private:
  void give_times(std::span<const std::uint64_t> events, SliceInput& input) const {
    const HitsView untimed = input.hits.at(0);
    if (events.size() != untimed.size()) throw std::invalid_argument("the columns differ in length");
    io::EventPacker packer = packer_;
    Hits timed;
    for (std::size_t row = 0; row < events.size(); ++row) {
      Hit hit = untimed[row];
      packer.place(hit, packer.index_of(events[row]));
      timed.push_back(hit);
    }
    const auto sorted = std::make_shared<const Hits>(sorted_by_time(timed));
    input = {.hits = {view_of(*sorted)}, .owner = sorted, .input_events = packer.events()};
  }

  /// The whole windows that hold all rows and all time that was offered or lost.
  [[nodiscard]] TimeRange core_of(const SliceInput& input, const std::vector<Loss>& losses) const {
    std::vector<std::int64_t> ends;
    const auto add = [&](std::span<const std::int64_t> times, std::int64_t reach_ns) {
      if (times.empty()) return;
      if (times.front() <= -kMaxTimeNs || times.back() >= kMaxTimeNs)
        throw std::invalid_argument("a time is 2^62 ns or more from zero");
      ends.insert(ends.end(), {times.front() - reach_ns, times.back() + reach_ns});
    };
    for (const HitsView& hits : input.hits) add(hits.time_ns, 0);
    for (const DigisView& digis : input.digis) add(digis.time_ns, pipeline.halo_ns());
    for (const Loss& loss : losses) {
      const auto [begin_ns, end_ns] = loss.time;
      if (loss.effect == Loss::Effect::kNotOffered) {
        if (begin_ns > -kMaxTimeNs) ends.push_back(begin_ns - 1);
        if (end_ns < kMaxTimeNs) ends.push_back(end_ns);
      } else if (loss.effect != Loss::Effect::kCount) {
        add(std::array{begin_ns, end_ns - 1}, 0);
      }
    }
    const WindowGrid& grid = pipeline.windows();
    if (ends.empty()) return grid.core(0);
    const auto [first_ns, last_ns] = std::ranges::minmax(ends);
    if (last_ns - kLongestRunNs > first_ns)
      throw std::invalid_argument("the times span more than 30 days, within which ids are unique");
    return {grid.core(grid.window_at(first_ns)).begin_ns, grid.core(grid.window_at(last_ns)).end_ns};
  }

  void book(Loss loss, SliceInput& input) const {
    const WindowGrid& grid = pipeline.windows();
    if (loss.effect == Loss::Effect::kCount) loss.time = input.core;
    // As in the commands, a window belongs to the timeslice in which it begins.
    if (loss.effect == Loss::Effect::kMissing)
      loss.time = {grid.start_from(loss.time.begin_ns), grid.start_from(loss.time.end_ns)};
    if (const std::optional<Loss> own = loss.within(input.core)) input.losses.push_back(*own);
  }

  std::string describe(const SliceOutput& output, MemoryColumns& columns) const {
    io::Totals totals{.found = io::no_counts(legend_)};
    if (output.from_digis) totals.digis.emplace();
    totals.add(output);
    io::check_hits_made_tracks(totals, false);
    const io::LedgerEntry entry = io::entry_of(output);
    io::hdf5::ResultTables tables(columns, pipeline.windows(), legend_);
    const std::vector<io::LedgerRow> ledger = totals.ledger.enter(entry, &output.events.counts);
    for (std::int64_t number = 0; const io::LedgerRow& row : ledger)
      io::hdf5::add_ledger_row(columns, row, number++, legend_);
    tables.append(output, {io::liveness_of(output.events, pipeline.windows(), ledger)});
    tables.add_histograms(output.quality.user);
    tables.add_names();
    return io::summary_json(totals, legend_, report_);
  }

  io::EventPacker packer_;
  io::Legend legend_;
  io::RunReport report_;
};

nb::dict fit(Guarded<Fitter>& guarded, const nb::dict& hit_columns, const std::vector<HitList>& lists) {
  const HitsView view = hits_in(hit_columns);
  MemoryColumns columns;
  guarded.with([&](Fitter& fitter) {
    Hits hits;
    append_rows(hits, view);
    SliceOutput output{.tracks = fitter.fit_ids(hits, lists)};
    output.events.event_of_track.assign(output.tracks.tracks.size(), kNoEvent);
    const io::Legend legend;
    io::hdf5::ResultTables(columns, {.length_ns = 1, .halo_ns = 0}, legend).append(output, {});
  });
  return columns.take();
}

/// `progress` may raise, which ends the job. It returns the warnings.
std::vector<std::string> reconstruct(const std::vector<std::filesystem::path>& from,
                                     const std::map<std::string, std::filesystem::path>& paths,
                                     const std::optional<std::string>& keep, const std::vector<std::string>& formats,
                                     const Options& options, const std::function<void()>& progress) {
  // GCC 12 destroys parts of a nested aggregate twice if a later initialiser throws.
  const std::optional<Keep> kept = keep_of(keep);
  farm::JobOptions job{
      .input = {.setup = paths.at("setup"),
                .from = {from.begin(), from.end()},
                .mapping = paths.at("mapping"),
                .downstream = paths.at("downstream")},
      .out = paths.at("out"),
      .menu = {paths.at("menu").empty() ? std::nullopt : std::optional(paths.at("menu")), kept},
      .settings = options.settings,
      .resources = options.resources,
      .slice_ns = std::nullopt,
      .formats = {.csv = std::ranges::count(formats, "csv") > 0, .hdf5 = std::ranges::count(formats, "hdf5") > 0}};
  if (farm::is_endless(job.input))
    throw std::invalid_argument("a publisher has no end; use the command fles reco, or fles.read()");
  std::vector<std::string> warnings;
  farm::run_job(std::move(job),
                {.note = [](const std::string& /*line*/) {},
                 .warning = [&](const std::string& line) { warnings.push_back(line); },
                 .progress = [&](const io::Totals& /*totals*/) { progress(); },
                 .written =
                     [&](const io::Totals& /*totals*/, const io::RunReport& /*report*/, const calib::Verdict& verdict) {
                       if (verdict.finds_fault) warnings.push_back(verdict.text);
                     }});
  return warnings;
}

}  // namespace

void bind_pipeline(nb::module_& core) {
  using nb::literals::operator""_a;
  nb::class_<BoundPipeline>(core, "Pipeline")
      .def(nb::init<const Setup&, const io::MenuFile&, const Options&>())
      .def("description", [](const BoundPipeline& bound) { return bound.pipeline.description(); })
      .def("run", &BoundPipeline::run, "hits"_a.none(), "digis"_a.none(), "events"_a.none(), "lost"_a);
  nb::class_<Guarded<Fitter>>(core, "Fitter")
      .def("__init__",
           [](Guarded<Fitter>* place, const Setup& setup, const Options& options, bool in_double) {
             new (place) Guarded<Fitter>(setup, options.settings, options.resources,
                                         in_double ? Precision::kDouble : Precision::kSingle);
           })
      .def("fit", &fit);
  core.def("reconstruct", &reconstruct, "inputs"_a, "paths"_a, "keep"_a.none(), "formats"_a, "options"_a, "progress"_a,
           WithoutGil());
}

}  // namespace fles::python
