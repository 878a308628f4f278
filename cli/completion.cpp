#include "cli/completion.hpp"

#include <fmt/format.h>

#include <string_view>

namespace fles::cli {
namespace {

using ValueKind = Completion::Value::Kind;

constexpr std::string_view kBashScript = R"sh(# shellcheck shell=bash
_fles() {{
  local word=$2 before=$3 command='' options='' value=() i
  # bash splits --option=value into three words.
  if [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  for ((i = 1; i < COMP_CWORD && ${{#command}} == 0; ++i)); do
    [[ ${{COMP_WORDS[i]}} == -* ]] || command=${{COMP_WORDS[i]}}
  done
  case $command in
{}  esac
  if [[ $word == -* ]]; then value=(-W "$options"); fi
  if [[ ${{value[0]}} == -[fd] ]]; then compopt -o filenames 2>/dev/null; fi
  mapfile -t COMPREPLY < <(compgen "${{value[@]}}" -- "$word")
}}
complete -F _fles fles
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef fles
_fles() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a subcommands=({})
  _arguments -C{} '1: :->command' '*:: :->arguments' && return
  if [[ $state == command ]]; then
    _describe command subcommands
    return
  fi
  case $words[1] in
{}  esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _fles "$@"; else compdef _fles fles; fi
)sh";

/// As one word of either shell.
std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

template <class Words>
std::string spaced(const Words& words) {
  return fmt::to_string(fmt::join(words, " "));
}

/// The arguments for compgen.
std::string bash_source(const Completion::Value& value) {
  if (value.kind == ValueKind::kFile) return "-f";
  return value.kind == ValueKind::kFolder ? "-d" : "-W " + shell_quoted(spaced(value.choices));
}

std::string bash_branch(std::string_view name, const Completion::Command& command) {
  std::vector<std::string> options;
  std::string values;
  for (const Completion::Option& option : command.options) {
    options.push_back(option.name);
    if (option.value.kind == ValueKind::kNone) continue;
    values += fmt::format("        {}) value=({}) ;;\n", option.name, bash_source(option.value));
  }
  return fmt::format(
      "    {})\n      options={}\n      case $before in\n{}        *) value=({}) ;;\n      esac\n      ;;\n",
      shell_quoted(name), shell_quoted(spaced(options)), values, bash_source(command.operands));
}

/// The action of a specification for _arguments.
std::string zsh_action(const Completion::Value& value) {
  if (value.kind == ValueKind::kFile) return "_files";
  if (value.kind == ValueKind::kFolder) return "_files -/";
  return value.choices.empty() ? " " : "(" + spaced(value.choices) + ")";
}

std::string zsh_specifications(const Completion::Command& command) {
  std::vector<std::string> specifications;
  for (const Completion::Option& option : command.options) {
    std::string help;
    for (const char c : option.help) {
      if (std::string_view("[]:\\").find(c) != std::string_view::npos) help += '\\';
      help += c;
    }
    specifications.push_back(option.value.kind == ValueKind::kNone
                                 ? fmt::format("{}[{}]", option.name, help)
                                 : fmt::format("{}=[{}]:value:{}", option.name, help, zsh_action(option.value)));
  }
  if (command.operands.kind != ValueKind::kNone) specifications.push_back("*:operand:" + zsh_action(command.operands));
  std::string words;
  for (const std::string& specification : specifications) words += " \\\n      " + shell_quoted(specification);
  return words;
}

}  // namespace

std::string bash_script(const Completion& completion) {
  Completion::Command program = completion.program;
  std::string branches;
  for (const Completion::Command& command : completion.commands) {
    program.operands.choices.push_back(command.name);
    branches += bash_branch(command.name, command);
  }
  return fmt::format(kBashScript, bash_branch("", program) + branches);
}

std::string zsh_script(const Completion& completion) {
  std::string names;
  std::string branches;
  for (const Completion::Command& command : completion.commands) {
    names += "\n    " + shell_quoted(command.name + ':' + command.help);
    branches += fmt::format("    {}) _arguments{} ;;\n", command.name, zsh_specifications(command));
  }
  return fmt::format(kZshScript, names, zsh_specifications(completion.program), branches);
}

}  // namespace fles::cli
