#include "cli/qa_job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "calib/tables.hpp"
#include "cli/progress_line.hpp"
#include "cli/recorded_run.hpp"
#include "io/files/disk_memory.hpp"
#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "io/results/result_rows.hpp"
#include "io/results/summary.hpp"
#include "qa/assess.hpp"
#include "qa/inspection.hpp"
#include "qa/json.hpp"
#include "qa/losses.hpp"
#include "qa/matches.hpp"
#include "qa/page.hpp"
#include "qa/table.hpp"
#include "qa/true_scene.hpp"
#include "services/runtime/chunks.hpp"

namespace fles::cli {
namespace {

void write_own_file(const std::filesystem::path& path, std::string_view mark, std::string_view text) {
  io::check_replaceable(path, mark);
  io::OutputFile file(path);
  file.write(text);
  file.sync();
  file.publish();
}

/// The page comes first, as a reader of the table, such as head, may end the program.
void show(const QaOptions& options, const qa::Report& report, const std::function<qa::Display()>& make_display) {
  std::string remark;
  if (!options.no_html) {
    const qa::Display display = make_display();
    const std::filesystem::path path = options.html.empty() ? options.out / "qa.html" : options.html;
    try {
      write_own_file(path, "<title>fles qa</title>", qa::to_page(report, &display));
    } catch (const io::FileError& error) {
      throw std::runtime_error(std::string(error.what()) + "; choose a place for the report with --html, or --no-html");
    }
    remark = "\nThe plots and the event display are in " + path.string() + "\n" +
             (display.limit.empty() ? "" : display.limit + "\n");
  }
  std::cout << (options.json ? qa::to_json(report) : qa::to_table(report)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to the standard output");
  std::cerr << remark;
}

void compare_with_truth(const QaOptions& options) {
  const io::DiskMemory memory("the set and its result");
  const qa::Truth truth(options.set);
  const qa::Result result(options.out, truth);
  qa::Report report = qa::assess(truth, result);
  try {
    const RecordedRun run(options.out);
    qa::assess_losses({truth, result, run.setup, run.settings}, report);
  } catch (const std::exception& error) {
    // The other figures need only the tables, which another program may have written.
    report.notes.push_back(std::string("The losses cannot be given by cause: ") + error.what());
  }
  if (!options.tables.empty()) {
    std::filesystem::create_directories(options.tables);
    qa::write_matches(truth, result, options.tables);
  } else if (options.html.empty() && ::access(options.out.c_str(), W_OK) == 0) {
    qa::write_matches(truth, result, options.out);
  }
  show(options, report, [&] { return qa::Display(qa::scene_of(truth, result), options.display); });
}

class ResidualTable {
 public:
  ResidualTable(const std::filesystem::path& path, const WindowGrid& grid)
      : table_(checked(path), kColumns), grid_(grid) {}

  void add(const Track& track, std::span<const Hit> hits, std::span<const calib::Residual> residuals) {
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      const Hit& hit = hits[i];
      table_.add(io::id_of(grid_, track.window, track.index), hit.id, hit.station, hit.sensor, hit.x, hit.y, hit.z,
                 track.first.qp);
      for (const auto* const numbers : {&residuals[i].value, &residuals[i].error}) {
        for (std::size_t axis = 0; axis < calib::kAxes; ++axis)
          residuals[i].error[axis] > 0 ? table_.add((*numbers)[axis]) : table_.add_text("");
      }
      table_.end_row();
    }
  }

  void finish() {
    table_.sync();
    table_.publish();
  }

 private:
  static constexpr std::string_view kColumns =
      "track_id,hit_id,station,sensor,x,y,z,qp,residual_x,residual_y,residual_t,sigma_x,sigma_y,sigma_t";

  static const std::filesystem::path& checked(const std::filesystem::path& path) {
    io::check_replaceable(path, kColumns);
    return path;
  }

  io::TableWriter table_;
  WindowGrid grid_;
};

/// A result has few of its hits, so this reconstructs its input again, which gives the very same tracks.
void inspect_without_truth(const QaOptions& options) {
  const RecordedRun run(options.out);
  const farm::InputChoice input = run.input();
  const WindowGrid grid = window_grid(run.setup, run.settings);
  const bool has_digis = farm::form_of(input, run.setup).digi_halo_ns.has_value();
  qa::Inspection inspection(run.setup, run.menu, has_digis, options.display);
  calib::Sampler sampler(run.setup, inspection.geometry(), run.menu, run.settings, {}, 0);
  std::optional<HitFinder> finder;
  if (has_digis) finder.emplace(run.setup);
  std::optional<ResidualTable> residuals;
  if (!options.residuals.empty()) residuals.emplace(options.residuals, grid);

  ProgressLine progress;
  const std::string fault = farm::for_each_chunk(input, run.setup, grid, [&](calib::Chunk chunk) {
    if (finder) inspection.add_digis(chunk);
    inspection.add(sampler.run(finder ? calib::with_hits_found(std::move(chunk), *finder) : std::move(chunk)),
                   [&](const Track& track, std::span<const Hit> hits, std::span<const calib::Residual> own) {
                     if (residuals) residuals->add(track, hits, own);
                   });
    progress.show(fmt::format("{} tracks", inspection.tracks()));
    return inspection.tracks() < options.tracks;
  });
  progress.wipe();
  if (residuals) residuals->finish();
  if (!options.sensors.empty())
    write_own_file(options.sensors, "sensor,station,hits,crossings", calib::survey_table(inspection.survey()));

  qa::Report report = inspection.report(options.out);
  if (!run.has_its_input())
    report.notes.emplace_back(
        "The run's input is gone or has changed, so all figures are of the raw data of its selected events.");
  if (inspection.tracks() >= options.tracks)
    report.notes.push_back(
        fmt::format("All figures are of the run's first {} tracks; --tracks takes more.", inspection.tracks()));
  if (!fault.empty()) report.notes.push_back("The input has ended early: " + fault);
  show(options, report, [&] { return inspection.display(); });
  io::check_input_was_whole(fault);
}

}  // namespace

void run_qa_job(const QaOptions& options) {
  options.set.empty() ? inspect_without_truth(options) : compare_with_truth(options);
}

void run_explain_job(const std::filesystem::path& set, const std::filesystem::path& out,
                     const std::vector<std::uint64_t>& particles) {
  constexpr std::size_t kMostListed = 100;
  const io::DiskMemory memory("the set and its result");
  const qa::Truth truth(set);
  const qa::Result result(out, truth);
  const RecordedRun run(out);
  const qa::Replay replay{truth, result, run.setup, run.settings};
  if (particles.empty()) std::cout << qa::list_losses(replay, kMostListed);
  for (const std::uint64_t particle : particles) std::cout << qa::explain(replay, particle) << std::flush;
}

}  // namespace fles::cli
