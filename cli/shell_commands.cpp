#include "cli/shell_commands.hpp"

#include <toml++/toml.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "cli/completion.hpp"
#include "services/config/config.hpp"

namespace fles::cli {
namespace {

void print_or_fail(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw std::runtime_error("cannot write to standard output");
}

/// A text comes bare, and anything else as TOML.
std::string value_of(const std::string& config, const std::string& key) {
  const toml::table document = toml::parse(config);
  const auto value = document.at_path(key);
  if (!value) throw std::invalid_argument(key + " is unset or no key; leave it out to see all that are set");
  if (value.is_string()) return value.ref<std::string>();
  std::ostringstream text;
  text << value;
  return text.str();
}

/// CLI11 has an option's choices only in its type name, as in "TEXT:{ca,ckf}".
Completion::Value value_of(const CLI::Option& option) {
  using Kind = Completion::Value::Kind;
  if (option.get_items_expected_max() == 0) return {.kind = Kind::kNone};
  const std::string type = option.get_type_name();
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    return {Kind::kWord, CLI::detail::split(type.substr(open + 1, type.find('}', open) - open - 1), ',')};
  }
  if (type.starts_with("DIR")) return {.kind = Kind::kFolder};
  return {.kind = type.starts_with("FILE") || option.get_positional() ? Kind::kFile : Kind::kWord};
}

Completion::Command outline_of(const CLI::App& app) {
  Completion::Command command{.name = app.get_name(), .help = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    if (option->get_positional() && command.operands.kind == Completion::Value::Kind::kNone) {
      command.operands = value_of(*option);
    }
    for (const std::string& name : option->get_lnames()) {
      command.options.push_back({"--" + name, option->get_description(), value_of(*option)});
    }
  }
  return command;
}

}  // namespace

void add_config_command(CLI::App& program) {
  const auto file = std::make_shared<std::filesystem::path>();
  const auto key = std::make_shared<std::string>();
  CLI::App& command = *program.add_subcommand("config", "Check a farm's file, and print it with its defaults");
  command.add_option("FILE", *file, "The farm's TOML file")->required()->type_name("");
  command.add_option("KEY", *key, "Print only this value")->type_name("");
  command.footer("Examples:\n  fles config config/farm.toml\n  fles config config/farm.toml farm.sources");
  command.callback([file, key] {
    const std::string config = farm::to_toml(farm::read_config(*file));
    print_or_fail(key->empty() ? config : value_of(config, *key) + '\n');
  });
}

void add_completion_command(CLI::App& program) {
  const auto shell = std::make_shared<std::string>();
  CLI::App& command =
      *program.add_subcommand("completion", "Print the script that lets a shell complete these commands");
  command.add_option("SHELL", *shell, "The shell")->required()->check(CLI::IsMember({"bash", "zsh"}));
  command.footer("Example:\n  fles completion bash > ~/.local/share/bash-completion/completions/fles");
  command.callback([shell, &program] {
    Completion completion{.program = outline_of(program)};
    for (const CLI::App* app : program.get_subcommands({})) completion.commands.push_back(outline_of(*app));
    print_or_fail(*shell == "bash" ? bash_script(completion) : zsh_script(completion));
  });
}

}  // namespace fles::cli
