#include "cli/convert_job.hpp"

#include <fmt/core.h>

#include <functional>
#include <iostream>

#include "cli/progress_line.hpp"
#include "io/files/own_files.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/results/summary.hpp"
#include "io/slices/loss_text.hpp"
#include "io/slices/slice_file.hpp"
#include "reco/hit_finder.hpp"
#include "services/runtime/slice_reader.hpp"

namespace fles::cli {
namespace {

constexpr std::size_t kRowsAtOnce = std::size_t{1} << 18;

/// Replaces its argument by the next rows. False at the end.
template <class Table>
using Next = std::function<bool(Table&)>;
/// The losses that have been found with them.
using TakeLosses = std::function<std::vector<Loss>()>;

template <class Table>
Next<Table> rows_of(io::Feed<Table>& feed) {
  return [&feed](Table& rows) {
    rows.clear();
    feed.read_before(io::Feed<Table>::kEnd, rows, kRowsAtOnce);
    return !rows.empty();
  };
}

class HitTable {
 public:
  HitTable(const std::filesystem::path& path, const Setup& setup) : path_(path), rows_(path) {
    if (!setup.sensors.empty()) rows_.write_sensors();
  }
  void append(const Hits& hits) { rows_.append(hits, 0, hits.size()); }
  void append_losses(std::span<const Loss> losses) { losses_.insert(losses_.end(), losses.begin(), losses.end()); }
  void sync() { rows_.sync(); }
  void publish() {
    io::write_losses_of(path_, losses_);
    rows_.publish();
  }

 private:
  std::filesystem::path path_;
  io::HitWriter rows_;
  std::vector<Loss> losses_;
};

template <class Writer, class Table, class... More>
void write(const std::filesystem::path& out, const Next<Table>& next, const TakeLosses& losses, const More&... more) {
  Writer writer(out, more...);

  std::uint64_t count = 0;
  ProgressLine progress;
  for (Table rows; next(rows);) {
    writer.append_losses(losses());
    writer.append(rows);
    count += rows.size();
    progress.show(fmt::format("{} {}", count, io::name_of(io::kContentOf<Table>)));
  }
  writer.append_losses(losses());
  writer.sync();
  writer.publish();
  progress.wipe();
  std::cout << count << ' ' << io::name_of(io::kContentOf<Table>) << " are in " << out.string() << std::endl;
}

bool is_table(const std::filesystem::path& out) { return out.extension() == ".csv" || out.extension() == ".CSV"; }

void write_hits(const std::filesystem::path& out, const Setup& setup, const Next<Hits>& next,
                const TakeLosses& losses) {
  return is_table(out) ? write<HitTable>(out, next, losses, setup) : write<io::SliceWriter<Hits>>(out, next, losses);
}

DigiCounts write_found_hits(const std::filesystem::path& out, io::Stream& stream, const Setup& setup) {
  HitFinder finder(setup);
  farm::SliceReader reader(
      stream, {.grid = {.length_ns = finder.halo_ns(), .halo_ns = 0}, .digi_halo_ns = finder.halo_ns()}, kRowsAtOnce);
  // They are passed on as they were found, and not as the slices have them.
  std::vector<Loss> found;
  reader.copy_losses_to(found);
  DigiCounts counts;
  Digis digis;
  write_hits(
      out, setup,
      [&](Hits& hits) {
        const std::optional<SliceInput> slice = reader.next();
        if (!slice) return false;
        digis.clear();
        for (const DigisView& part : slice->digis) append_rows(digis, part);
        counts += finder.run(digis, slice->core, slice->core, hits);
        return true;
      },
      [&] { return std::exchange(found, {}); });
  return counts;
}

}  // namespace

void run_convert_job(const ConvertOptions& options) {
  if (is_table(options.out.stem())) throw io::FileError(options.out, "tables are written plain; end the name in .csv");
  const farm::InputKind kind = farm::kind_of(options.input);
  const bool finds_hits = io::holds_digis(kind) && (options.find_hits || is_table(options.out));
  const bool needs_setup = finds_hits || kind == farm::InputKind::kHitTable ||
                           (is_table(options.out) && !farm::setup_file_of(options.input).empty());
  const Setup setup = needs_setup ? farm::setup_of(options.input) : Setup{};
  if (!options.input.downstream.empty())
    throw std::invalid_argument("fles convert takes one input at a time, and so no --downstream");
  if (finds_hits)
    static_cast<void>(farm::form_of(options.input, setup));  // It names the file of a setup without a read-out.
  io::Stream input = farm::open_input(options.input, setup, {.unpack = true});
  std::vector<std::string> inputs = farm::input_names(options.input, setup);
  inputs.push_back(farm::setup_file_of(options.input));
  io::check_spares(options.out, inputs);
  io::check_replaceable(options.out,
                        is_table(options.out) ? "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back,unit" : "FLESSLC\n");
  const TakeLosses losses = [&input] { return input.take_losses(); };
  farm::offer_ctrl_c(options.input);

  io::Totals totals;
  if (auto* const hits = std::get_if<io::Feed<Hits>>(&input.main())) {
    if (hits->input_events({}).in_use()) {
      throw io::FileError(options.input.from.at(0),
                          "hits without times would lose their events; use the table as it is");
    }
    write_hits(options.out, setup, rows_of(*hits), losses);
  } else if (finds_hits) {
    totals.digis = write_found_hits(options.out, input, setup);
  } else {
    write<io::SliceWriter<Digis>>(options.out, rows_of(std::get<io::Feed<Digis>>(input.main())), losses);
  }
  const std::string lost = io::describe_losses(totals, {.losses = input.losses()});
  if (!lost.empty()) std::cout << "Losses: " << lost << std::endl;
  io::check_input_was_whole(input.fault());
}

}  // namespace fles::cli
