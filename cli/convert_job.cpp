#include "cli/convert_job.hpp"

#include <fmt/core.h>

#include <functional>
#include <iostream>

#include "cli/progress_line.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/results/summary.hpp"
#include "io/slices/slice_file.hpp"
#include "io/slices/slicer.hpp"
#include "reco/hit_finder.hpp"

namespace fles::cli {
namespace {

constexpr std::size_t kRowsAtOnce = std::size_t{1} << 18;

/// Replaces its argument by the next rows. False at the end.
template <class Table>
using Next = std::function<bool(Table&)>;

template <class Table>
Next<Table> rows_of(io::Feed<Table>& feed) {
  return [&feed](Table& rows) {
    rows.clear();
    feed.read_before(io::Feed<Table>::kEnd, rows, kRowsAtOnce);
    return !rows.empty();
  };
}

struct HitTable : io::HitWriter {
  // A slice file does not tell whether it has hits of a TRD.
  explicit HitTable(const std::filesystem::path& path) : HitWriter(path) { write_deposits(); }
  void append(const Hits& hits) {
    for (std::size_t row = 0; row < hits.size(); ++row) HitWriter::append(hits[row]);
  }
};

template <class Writer, class Table>
void write(const std::filesystem::path& out, const Next<Table>& next) {
  Writer writer(out);
  std::uint64_t count = 0;
  ProgressLine progress;
  for (Table rows; next(rows);) {
    writer.append(rows);
    count += rows.size();
    progress.show(fmt::format("{} {}", count, io::name_of(io::kContentOf<Table>)));
  }
  writer.sync();
  writer.publish();
  progress.wipe();
  std::cout << count << ' ' << io::name_of(io::kContentOf<Table>) << " are in " << out.string() << std::endl;
}

bool is_table(const std::filesystem::path& out) { return out.extension() == ".csv" || out.extension() == ".CSV"; }

void write_hits(const std::filesystem::path& out, const Next<Hits>& next) {
  return is_table(out) ? write<HitTable>(out, next) : write<io::SliceWriter<Hits>>(out, next);
}

DigiCounts write_found_hits(const std::filesystem::path& out, io::Feed<Digis>& feed, const Setup& setup,
                            std::int64_t halo_ns) {
  HitFinder finder(setup);
  io::Slicer slicer(feed, {.length_ns = halo_ns, .halo_ns = 0}, {.rows = kRowsAtOnce}, halo_ns);
  DigiCounts counts;
  write_hits(out, [&](Hits& hits) {
    if (!slicer.next()) return false;
    counts += finder.run(slicer.rows(), slicer.core(), slicer.core(), hits);
    return true;
  });
  return counts;
}

}  // namespace

void run_convert_job(const ConvertOptions& options) {
  if (is_table(options.out.stem())) throw io::FileError(options.out, "tables are written plain; end the name in .csv");
  const farm::InputKind kind = farm::kind_of(options.input);
  const bool finds_hits = farm::holds_digis(kind) && (options.find_hits || is_table(options.out));
  const bool needs_setup = finds_hits || kind == farm::InputKind::kHitTable;
  const Setup setup = needs_setup ? farm::setup_of(options.input) : Setup{};
  farm::Input input = farm::open_input(options.input, setup);
  farm::offer_ctrl_c(options.input);

  io::Totals totals;
  if (auto* const hits = std::get_if<io::Feed<Hits>>(&input.feed)) {
    if (hits->input_events({}).in_use()) {
      throw io::FileError(options.input.from.at(0),
                          "hits without times would lose their events; use the table as it is");
    }
    write_hits(options.out, rows_of(*hits));
  } else if (auto& digis = std::get<io::Feed<Digis>>(input.feed); finds_hits) {
    totals.digis = write_found_hits(options.out, digis, setup, farm::digi_halo_of(options.input, setup).value());
  } else {
    write<io::SliceWriter<Digis>>(options.out, rows_of(digis));
  }
  std::visit(
      [&](const auto& feed) {
        const std::string lost = io::describe_losses(totals, {.losses = feed.losses()});
        if (!lost.empty()) std::cout << "Losses: " << lost << std::endl;
        io::check_input_was_whole(feed.fault());
      },
      input.feed);
}

}  // namespace fles::cli
