#include "io/slices/loss_text.hpp"

#include <fstream>
#include <sstream>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "io/slices/slice_blocks.hpp"

namespace fles::io {

namespace {

constexpr std::string_view kLossesMark = "fles-losses";
constexpr int kLossesVersion = 1;

std::filesystem::path losses_file_of(const std::filesystem::path& table) { return table.string() + ".losses"; }

}  // namespace

std::string loss_text(const Loss& loss) {
  std::ostringstream line;
  line << loss.time.begin_ns << ' ' << loss.time.end_ns << ' ' << static_cast<int>(loss.effect) << ' ' << loss.reason
       << ' ' << loss.link << ' ' << loss.amount << '\n';
  return line.str();
}

std::vector<Loss> parse_losses(std::string_view text) {
  std::vector<Loss> losses;
  for (std::istringstream lines{std::string(text)}; !(lines >> std::ws).eof();) {
    Loss& loss = losses.emplace_back();
    unsigned effect = 0;
    lines >> loss.time.begin_ns >> loss.time.end_ns >> effect >> loss.reason >> loss.link >> loss.amount;
    loss.effect = static_cast<Loss::Effect>(effect);
    if (!lines || effect > static_cast<unsigned>(Loss::Effect::kMissing) || !loss.is_valid())
      throw DamagedRecord("a loss cannot be read");
  }
  return losses;
}

std::vector<Loss> read_losses_of(const std::filesystem::path& table) {
  const std::filesystem::path path = losses_file_of(table);
  if (!is_taken(path)) return {};
  std::ifstream file(path);
  if (!file) throw FileError::from_errno(path, "open");
  std::string mark;
  if (int version = 0; !(file >> mark >> version) || mark != kLossesMark || version != kLossesVersion)
    throw FileError(path, "this is no list of losses of a version that this program knows");
  try {
    return parse_losses(std::string(std::istreambuf_iterator<char>(file), {}));
  } catch (const DamagedRecord& damage) {
    throw FileError(path, damage.what());
  }
}

void write_losses_of(const std::filesystem::path& table, const std::vector<Loss>& losses) {
  const std::filesystem::path path = losses_file_of(table);
  check_replaceable(path, kLossesMark);
  if (losses.empty()) {
    std::filesystem::remove(path);
    return;
  }
  std::string text = std::string(kLossesMark) + ' ' + std::to_string(kLossesVersion) + '\n';
  for (const Loss& loss : losses) text += loss_text(loss);
  OutputFile file(path);
  file.write(text);
  file.sync();
  file.publish();
}

}  // namespace fles::io
