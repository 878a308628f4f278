#include "services/store/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <future>
#include <memory>
#include <optional>
#include <set>

#include "io/files/file_error.hpp"
#include "io/results/result_writer.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "reco/exec/cpu_quota.hpp"
#include "reco/pipeline/slice_losses.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/legend.hpp"
#include "services/store/provenance.hpp"
#include "services/store/stored_file.hpp"
#include "services/store/stored_run.hpp"

namespace fles::farm {
namespace {

void set_aside(const proto::LostSlice& lost, std::span<const proto::Bytes> frames, bool of_digis,
               io::SetAsideFolder& folder) {
  Hits hits;
  Digis digis;
  proto::read_raw_data(lost, frames, hits, digis);
  folder.add_slice(lost.slice().number(), hits, of_digis ? &digis : nullptr);
}

/// Calls `work`, and names the slice if it finds a fault.
template <class Work>
void with_slice(const SlicePlace& place, const Work& work) {
  try {
    work();
  } catch (const proto::FormatError& error) {
    place.fail(error.what());
  } catch (const std::invalid_argument& error) {
    place.fail(error.what());
  }
}

/// One slice is written while the next is unpacked. Returns how many are repaired.
std::uint64_t write_slices(StoredSlices& run, io::ResultWriter& writer, io::Provenance& used) {
  const proto::Opening& opening = run.opening();
  std::array<SliceOutput, 2> outputs;
  std::size_t results = 0;
  std::uint64_t repaired = 0;
  std::future<void> writing;
  const auto finish_writing = [&] {
    if (writing.valid()) writing.get();
  };
  while (const proto::Record* const record = run.next()) {
    const SlicePlace place = run.place();
    note_conditions(*record, used);
    with_slice(place, [&] {
      if (!record->has_result()) {
        finish_writing();
        writer.append_lost(entry_of(*record));
        if (record->lost().outcome() == proto::OUTCOME_FAILED)
          set_aside(record->lost(), run.frames(), opening.has_digi_halo_ns(), writer.set_aside());
        return;
      }
      if (record->result().has_hit_finding() != opening.has_digi_halo_ns())
        place.fail("the input is of another kind than the run's");
      SliceOutput& output = outputs.at(results++ % 2);
      if (record->result().has_repair() && !record->result().repair().is_continued()) ++repaired;
      proto::read_result(record->result(), run.frames(), opening.legend(), output);
      io::LedgerEntry entry = entry_of(*record);
      // Store files 1 and 2 have these only in their tables.
      add_budget_losses(output, proto::decode(opening.windows()), entry.losses);
      finish_writing();
      writing = std::async(std::launch::async, [&writer, &output, place, entry = std::move(entry)] {
        with_slice(place, [&] { writer.append(output, entry); });
      });
    });
  }
  finish_writing();
  return repaired;
}

io::RunReport report_of(const proto::Opening& opening, const StoredSlices::End& end) {
  const proto::Closing closing = end.closing.value_or(proto::Closing());
  std::set<std::string> backends;
  std::set<std::string> descriptions;
  int threads = 0;
  for (const proto::Engine& worker : closing.workers()) {
    backends.insert(worker.backend());
    descriptions.insert(worker.description());
    threads += static_cast<int>(worker.threads());
  }
  const proto::Engine& any = closing.workers().empty() ? proto::Engine::default_instance() : closing.workers(0);
  const char* const other_ending = end.fault.empty() ? "one_file" : "unfinished";
  io::RunReport report{
      .backend = fmt::to_string(fmt::join(backends, "+")),
      .backend_description = fmt::to_string(fmt::join(descriptions, " + ")),
      .threads = threads,
      .finder = any.finder(),
      .finder_description = closing.workers().empty() ? opening.finder_description() : any.finder_description(),
      .more = {{"run", fmt::format("{:016x}", opening.run())},
               {"ending", end.closing ? word_of(proto::Closing::Ending_Name(closing.ending())) : other_ending},
               {"run_seconds", closing.run_seconds()},
               {"sources", std::uint64_t{closing.sources()}},
               {"builders", std::uint64_t{closing.builders()}},
               {"workers", static_cast<std::uint64_t>(closing.workers_size())},
               {"stores", std::uint64_t{opening.stores()}}},
      .losses = {closing.input().losses().begin(), closing.input().losses().end()},
      .input_fault = end.damage.empty() ? closing.input().fault() : end.damage,
      .provenance = farm::decode(opening.provenance())};
  report.provenance.mapping = opening.mapping();
  report.provenance.program_version = opening.program_version();
  if (opening.has_number()) report.more.emplace_back("run_number", std::uint64_t{opening.number()});
  if (opening.started_unix_ns() > 0) {
    report.more.emplace_back("started_unix_ns", static_cast<std::uint64_t>(opening.started_unix_ns()));
  }
  if (!closing.missing_sources().empty()) {
    report.more.emplace_back("sources_missing", fmt::to_string(fmt::join(closing.missing_sources(), " ")));
  }
  if (!end.fault.empty()) report.more.emplace_back("slices_left_out", end.slices_left_out);
  return report;
}

/// A result is replaced only by that of a later run, or by more of its own.
void check_is_not_older(const proto::Opening& opening, const std::filesystem::path& out,
                        std::optional<std::uint64_t> slices) {
  const std::optional<io::ResultOrigin> there = io::origin_of_result(out);
  if (!there) return;
  const bool is_same_run = there->run == fmt::format("{:016x}", opening.run());
  if (is_same_run ? slices.value_or(there->slices) >= there->slices : opening.started_unix_ns() >= there->unix_ns)
    return;
  throw io::FileError(
      out, fmt::format("the folder has {}; give another --out, or --overwrite",
                       is_same_run ? "more of this run than the stores' files" : "the result of a later run"));
}

/// One file has other slices than another, so it is never more of the same.
void check_has_no_result(const std::filesystem::path& out) {
  if (io::origin_of_result(out))
    throw io::FileError(out, "the folder has a result; give another --out, or --overwrite");
}

std::unique_ptr<StoredSlices> open_slices(const std::filesystem::path& stored, const std::filesystem::path& out,
                                          const ExportOptions& options) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(stored, ignored)) {
    if (out == stored) throw io::FileError(stored, "the export of one file needs --out");
    if (!options.overwrite) check_has_no_result(out);
    return std::make_unique<StoredFile>(stored, options.partial);
  }
  if (series_in(stored).empty() && std::filesystem::exists(stored / "summary.json", ignored)) {
    throw io::FileError(
        stored,
        "the folder has a result, but no store-0.fles; for other formats, give --format to fles reco or fles farm");
  }
  return std::make_unique<StoredRun>(stored, options.partial, options.may_grow);
}

void keep_originals(const proto::Provenance& provenance, io::ResultWriter& writer) {
  const std::string& file = provenance.original_events_file();
  if (file.empty()) return;
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  if (io::is_taken(file) && io::holds_result(folder) &&
      io::original_summary_of(folder) == provenance.original_summary())
    return writer.keep_originals(file);
  fmt::print("Originals:  {} is gone or has changed, so the events lack their first ids and decisions\n", file);
}

void print_ledger(const io::LedgerTotals& ledger) {
  fmt::print("Slices:     {}", ledger.done);
  const auto add = [](std::uint64_t count, const char* what) {
    if (count > 0) fmt::print(", {} {}", count, what);
  };
  if (ledger.done < ledger.slices()) fmt::print(" done");
  add(ledger.dropped, "dropped");
  add(ledger.failed, "failed and set aside");
  add(ledger.retried, "retried");
  add(ledger.incomplete, "without some source");
  fmt::print("\n");
  if (const std::string live = io::describe_live_time(ledger.beam); !live.empty()) fmt::print("Live time:  {}\n", live);
}

void print_summary(const io::Totals& totals, const io::RunReport& report, double run_seconds,
                   const std::filesystem::path& out) {
  const auto rate = [&](std::uint64_t count) { return static_cast<double>(count) / run_seconds; };
  const SelectionCounts& found = totals.found;
  print_ledger(totals.ledger);
  if (totals.digis) fmt::print("Digis:      {}\n", totals.digis->digis);
  fmt::print("Hits:       {}\nTracks:     {}\n", totals.hits, found.tracks);
  fmt::print("Events:     {}\nCandidates: {}\nSelected:   {} events\n", found.events, totals.candidates,
             found.events_selected);
  if (totals.windows_flagged > 0 || found.events_flagged > 0) {
    fmt::print("Flagged:    {} windows and {} events, as too crowded\n", totals.windows_flagged, found.events_flagged);
  }
  if (const std::string lost = io::describe_losses(totals, report); !lost.empty()) fmt::print("Losses:     {}\n", lost);
  if (run_seconds > 0) {
    fmt::print("Rate:       {:.0f} hits/s, {:.0f} events/s over {:.3f} s\n", rate(totals.hits), rate(found.events),
               run_seconds);
  }
  fmt::print("Output:     {}\n", out.string());
}

}  // namespace

void export_results(const std::filesystem::path& stored, const std::filesystem::path& out,
                    const ExportOptions& options) {
  const std::unique_ptr<StoredSlices> run = open_slices(stored, out, options);
  const proto::Opening& opening = run->opening();
  if (!options.overwrite) check_is_not_older(opening, out, std::nullopt);
  io::ResultWriter writer(out, proto::decode(opening.windows()), decode(opening.legend()),
                          opening.has_digi_halo_ns() ? std::optional(opening.digi_halo_ns()) : std::nullopt,
                          options.formats);
  writer.set_threads(default_threads());
  if (opening.sensors()) writer.write_sensors();
  if (opening.aligned()) writer.write_frames();
  std::vector<std::string> inputs;
  for (const proto::Provenance::Input& input : opening.provenance().inputs()) {
    if (!input.name().ends_with(io::result_file::kMapping)) inputs.push_back(input.name());
  }
  writer.folder().check_spares(inputs);
  keep_originals(opening.provenance(), writer);
  io::Provenance used;
  const std::uint64_t repaired = write_slices(*run, writer, used);
  const StoredSlices::End end = run->finish();
  const std::uint64_t slices = writer.totals().ledger.slices();
  if (!end.fault.empty() && !options.partial) {
    throw io::FileError(end.lacking,
                        fmt::format("{}; fles export --partial writes its first {} slices", end.fault, slices));
  }

  if (!options.overwrite) check_is_not_older(opening, out, slices);
  io::RunReport report = report_of(opening, end);
  report.provenance.conditions = std::move(used.conditions);
  if (repaired > 0) report.more.emplace_back("slices_repaired", repaired);
  writer.commit(report);
  if (!end.fault.empty()) {
    fmt::print("Partial:    {}; {} later slices are left out\n", end.fault, end.slices_left_out);
  } else if (!end.closing) {
    fmt::print("Partial:    this is one file of a run; the ledger has its time, and calls that of other files idle\n");
  }
  if (repaired > 0) fmt::print("Repaired:   {} slices\n", repaired);
  print_summary(writer.totals(), report, end.closing ? end.closing->run_seconds() : 0, out);
  io::check_input_was_whole(report.input_fault);
  io::check_hits_made_tracks(writer.totals());
}

}  // namespace fles::farm
