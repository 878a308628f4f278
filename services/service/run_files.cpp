#include "services/service/run_files.hpp"

#include <fstream>
#include <sstream>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/text/toml_table.hpp"
#include "proto/bytes.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunConfig = "farm.toml";
constexpr const char* kRunSetup = "setup.toml";
constexpr const char* kRunField = "field.csv";
constexpr const char* kRunMapping = "mapping.toml";
constexpr const char* kRunConditions = "conditions.toml";
constexpr const char* kRunMenu = "menu.toml";
constexpr const char* kRunAnalysis = "analysis.so";

std::string bytes_in(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw io::FileError::from_errno(file, "read", errno);
  std::ostringstream bytes;
  bytes << stream.rdbuf();
  return std::move(bytes).str();
}

std::string text_of_table(const toml::table& table) {
  std::ostringstream text;
  text << table << '\n';
  return text.str();
}

void write_menu(const io::MenuChoice& choice, const fs::path& folder) {
  const io::MenuFile menu = io::read_menu(choice);
  if (!menu.menu.analysis) return write_whole(folder / kRunMenu, menu.text);
  toml::table document = io::parse_toml(menu.text, kRunMenu);
  std::string& library = document["analysis"]["library"].ref<std::string>();
  write_whole(folder / kRunAnalysis, bytes_in(std::exchange(library, kRunAnalysis)));
  write_whole(folder / kRunMenu, text_of_table(document));
}

}  // namespace

void write_whole(const fs::path& path, std::string_view bytes) {
  io::OutputFile file(path);
  file.write(bytes);
  file.sync();
  file.publish();
}

void write_run_files(Config config, const fs::path& folder) {
  const Setup setup = io::read_setup(setup_file_of(config.input));
  write_whole(folder / kRunSetup, io::setup_text(setup, kRunField));
  if (!setup.field.values.empty()) {
    io::FieldWriter field(folder / kRunField, setup.field);
    field.sync();
    field.publish();
  }
  write_menu(config.selection, folder);
  const fs::path mapping = mapping_named_by(config.input);
  if (!mapping.empty()) write_whole(folder / kRunMapping, io::read_toml_text(mapping));

  const std::vector<io::Conditions> conditions = conditions_of(config.input, setup);
  if (!conditions.empty()) write_whole(folder / kRunConditions, io::conditions_text(conditions));

  // Each daemon has keys of its own.
  config.access = {};
  toml::table document = io::parse_toml(to_toml(config), kRunConfig);
  document.erase("access");
  toml::table& input = document["input"].ref<toml::table>();
  input.insert_or_assign("setup", kRunSetup);
  if (!mapping.empty()) input.insert_or_assign("mapping", kRunMapping);
  input.erase("conditions");
  if (!conditions.empty()) input.insert("conditions", kRunConditions);
  document.emplace<toml::table>("selection").first->second.ref<toml::table>().insert_or_assign("menu", kRunMenu);
  write_whole(folder / kRunConfig, text_of_table(document));
  io::sync_folder(folder);
}

Config config_of_run(Config own, std::uint64_t number) {
  own.farm.run_number = number;
  own.output.folder /= std::to_string(number);
  return own;
}

Config config_of_run(Config own, std::uint64_t number, const fs::path& files) {
  const Config run = read_config(files / kRunConfig);
  own.input = run.input;
  own.selection = run.selection;
  own.source = run.source;
  own.calibration = run.calibration;
  own.worker.settings = run.worker.settings;
  own.worker.reconstruct = run.worker.reconstruct;
  for (const auto count :
       {&Config::Farm::sources, &Config::Farm::builders, &Config::Farm::workers, &Config::Farm::stores})
    own.farm.*count = run.farm.*count;
  own.farm.slice_ns = run.farm.slice_ns;
  return config_of_run(std::move(own), number);
}

std::string pack_files(const fs::path& folder) {
  proto::Files files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file()) (*files.mutable_by_name())[entry.path().filename()] = bytes_in(entry);
  }
  return files.SerializeAsString();
}

void unpack_files(const std::string& packed, const fs::path& folder) {
  proto::Files files;
  if (!files.ParseFromString(packed)) throw proto::FormatError("the files that were sent cannot be decoded");
  for (const auto& [name, bytes] : files.by_name()) {
    if (name.find('/') != std::string::npos) throw proto::FormatError("a file that was sent has a path for its name");
    write_whole(folder / name, bytes);
  }
}

proto::RunOffer offer_for(const proto::RunQuery& query, std::uint64_t number, const std::string& packed) {
  constexpr std::size_t kBytesOfAPart = 1 << 20;
  proto::RunOffer offer;
  offer.set_number(number);
  offer.set_size(packed.size());
  if (query.has_number() && query.number() == number && query.offset() < packed.size()) {
    offer.set_offset(query.offset());
    offer.set_part(packed.substr(query.offset(), kBytesOfAPart));
  }
  return offer;
}

}  // namespace fles::farm
