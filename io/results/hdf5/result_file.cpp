#include "io/results/hdf5/result_file.hpp"

#include <stdexcept>

#include "io/results/hdf5/table.hpp"

namespace fles::io::hdf5 {
namespace {

constexpr std::size_t kWordBytes = 64;

void add_ledger(ColumnSink& file, std::span<const LedgerRow> rows, const Legend& legend) {
  const Table ledger(file, "ledger", rows);
  ledger.add("slice", &LedgerRow::slice);
  ledger.add("begin_ns", "ns", [](const LedgerRow& row) { return row.part.time.begin_ns; });
  ledger.add("end_ns", "ns", [](const LedgerRow& row) { return row.part.time.end_ns; });
  ledger.add("core_begin_ns", "ns", &LedgerRow::core_begin_ns);
  ledger.add("rows", &LedgerRow::rows);
  ledger.add("worker", [](const LedgerRow& row) { return row.entry.worker ? *row.entry.worker : kNoRow; });
  ledger.add("attempts", [](const LedgerRow& row) { return row.entry.attempts; });
  ledger.add("missing_sources", [](const LedgerRow& row) {
    std::uint64_t mask = 0;
    for (const std::uint32_t source : row.entry.missing_sources) {
      if (source >= 64) throw std::invalid_argument("there is no source " + std::to_string(source));
      mask |= std::uint64_t{1} << source;
    }
    return mask;
  });
  for (std::size_t column = 0; const std::string& name : counter_names(legend)) {
    ledger.add(name, [&](const LedgerRow& row) { return counters_of(legend, row.counts)[column]; });
    ++column;
  }
  for (const char* name : {"ledger/outcome", "ledger/reason"}) file.append(name, {}, {Type::kText, kWordBytes}, {});
  for (const LedgerRow& row : rows) {
    file.append_text("ledger/outcome", kWordBytes, name_of(row.part.outcome));
    file.append_text("ledger/reason", kWordBytes, row.part.reason);
  }
}

void add_lost_links(ColumnSink& file, std::int64_t ledger_row, const std::vector<std::uint32_t>& links) {
  const Table table(file, "ledger_links", links);
  table.add("ledger_row", [ledger_row](std::uint32_t /*link*/) { return ledger_row; });
  table.add("link", std::identity());
}

}  // namespace

void add_ledger_row(ColumnSink& file, const LedgerRow& row, std::int64_t number, const Legend& legend) {
  add_ledger(file, {&row, 1}, legend);
  add_lost_links(file, number, row.part.links);
}

ResultFile::ResultFile(const std::filesystem::path& path, const WindowGrid& windows, const Legend& legend)
    : legend_(legend), file_(path), tables_(file_, windows, legend) {
  file_.set_attribute("format", kResultFormat);
  file_.set_attribute("format_version", kResultVersion);
  add_ledger(file_, {}, legend);
  add_lost_links(file_, 0, {});
}

void ResultFile::append(const LedgerRow& row) {
  add_ledger_row(file_, row, ledger_rows_++, legend_);
  if (row.entry.detail.empty() || (!failed_slices_.empty() && failed_slices_.back() == row.slice)) return;
  failed_slices_.push_back(row.slice);
  failure_details_.push_back(row.entry.detail);
}

void ResultFile::describe(const Provenance& provenance, const std::string& summary) {
  Table(file_, "ledger_details", failed_slices_).add("slice", std::identity());
  Table(file_, "ledger_details", failure_details_).add_texts("detail", std::identity());
  tables_.add_names();
  file_.set_attribute("program_version", provenance.program_version);
  for (const auto& [name, text] : {std::pair{"setup", &provenance.setup},
                                   {"configuration", &provenance.configuration},
                                   {"menu", &legend_.menu_text},
                                   {"summary", &summary}})
    Table<std::string>(file_, "provenance", {text, 1}).add_texts(name, std::identity());
}

}  // namespace fles::io::hdf5
