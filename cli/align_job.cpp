#include "cli/align_job.hpp"

#include <fmt/format.h>

#include <iostream>
#include <list>

#include "calib/tables.hpp"
#include "cli/progress_line.hpp"
#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/results/summary.hpp"
#include "io/setup/setup_writer.hpp"
#include "qa/alignment.hpp"
#include "qa/page.hpp"
#include "reco/reconstructor.hpp"
#include "services/runtime/chunks.hpp"

namespace fles::cli {
namespace {

/// The files of an alignment. They replace only those of an earlier one, and only when all are whole.
class AlignmentFolder {
 public:
  static constexpr const char* kField = "aligned_field.csv";
  static constexpr const char* kRecords = "millepede.bin";

  AlignmentFolder(const std::filesystem::path& folder, const std::vector<std::string>& inputs)
      : folder_(folder), own_(folder, ".fles-alignment") {
    for (const std::string& name : all_names_) {
      io::check_spares(folder / name, inputs);
      if (io::is_taken(folder / name) && !own_.holds(name)) io::refuse_foreign_file(folder / name);
    }
  }

  io::OutputFile& open(const std::string& name) {
    create();
    names_.push_back(name);
    return files_.emplace_back(folder_ / name);
  }

  void add_field(const FieldMap& field) {
    create();
    names_.emplace_back(kField);
    field_.emplace(folder_ / kField, field);
  }

  void publish() {
    for (io::OutputFile& file : files_) file.sync();
    if (field_) field_->sync();
    own_.enter(names_, all_names_);
    for (const std::string& name : all_names_) std::filesystem::remove(folder_ / name);
    if (field_) field_->publish();
    for (io::OutputFile& file : files_) file.publish();
    io::sync_folder(folder_);
  }

 private:
  void create() const {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) throw io::FileError::from_errno(folder_, "create the folder", error.value());
  }

  const std::vector<std::string> all_names_{"setup.toml",   "mapping.toml", "alignment.csv", "parts.csv",
                                            "channels.csv", "report.html",  kField,          kRecords};
  std::filesystem::path folder_;
  io::OwnFiles own_;
  std::vector<std::string> names_;
  std::list<io::OutputFile> files_;
  std::optional<io::FieldWriter> field_;
};

/// The constants of hits that are aligned already would be right for no input.
void check_is_in_design_frame(const farm::InputChoice& input, const Setup& setup) {
  if (farm::kind_of(input) != farm::InputKind::kHitTable) return;
  const std::string file = farm::input_names(input, setup).front();
  if (std::filesystem::is_regular_file(file) && io::HitReader(file, setup).starts_aligned())
    throw io::FileError(file, "its hits are aligned already; give the input that they were made from");
}

}  // namespace

void run_align_job(const AlignOptions& options) {
  calib::AlignmentJob job{.setup = farm::setup_of(options.input),
                          .mapping = {},
                          .has_digis = false,
                          .settings = options.settings,
                          .threads = options.threads,
                          .report = [](const std::string& line) { std::cout << line << std::endl; }};
  const farm::InputForm form = farm::form_of(options.input, job.setup);
  job.mapping = form.mapping;
  job.has_digis = form.digi_halo_ns.has_value();
  const WindowGrid grid = window_grid(job.setup, job.settings);
  job.settings.window_ns = grid.length_ns;
  calib::check_size(job.setup, job.has_digis);
  check_is_in_design_frame(options.input, job.setup);
  std::vector<std::string> inputs = farm::input_names(options.input, job.setup);
  inputs.push_back(farm::setup_file_of(options.input));
  AlignmentFolder folder(options.out, inputs);
  if (const auto warning = farm::warning_for(options.input, job.setup)) std::cerr << "fles: " << *warning << '\n';
  farm::offer_ctrl_c(options.input);

  calib::Recording recording;
  ProgressLine progress;
  const std::string fault = farm::for_each_chunk(options.input, job.setup, grid, [&](const calib::Chunk& chunk) {
    recording.append(chunk);
    progress.show(fmt::format("{} slices read", recording.size()));
    return true;
  });
  progress.wipe();
  if (!fault.empty()) std::cerr << "fles: going on with the input as far as it could be read: " << fault << '\n';
  if (options.millepede)
    job.millepede = [file = &folder.open(AlignmentFolder::kRecords)](std::string_view bytes) { file->write(bytes); };

  const calib::Calibration result = calib::align(job, recording);
  const qa::Report report = qa::alignment_report(result, options.out);
  if (!result.setup.field.values.empty()) folder.add_field(result.setup.field);
  folder.open("alignment.csv").write(calib::alignment_table(result));
  folder.open("parts.csv").write(calib::parts_table(result));
  if (job.has_digis) folder.open("channels.csv").write(calib::channels_table(result.bad_channels));
  folder.open("report.html").write(qa::to_page(report, nullptr));
  if (!result.mapping.equipment.empty()) folder.open("mapping.toml").write(io::flesnet::mapping_text(result.mapping));
  folder.open("setup.toml").write(io::setup_text(result.setup, AlignmentFolder::kField));
  folder.publish();
  for (const std::string& note : report.notes) std::cout << note << '\n';
  std::cout << "The aligned setup is " << (options.out / "setup.toml").string() << ", and the report "
            << (options.out / "report.html").string() << std::endl;
  io::check_input_was_whole(fault);
}

}  // namespace fles::cli
