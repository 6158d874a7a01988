// Each script matches the words so far against the commands' paths, the longest first.
#include "clusterctl/cli/help.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

struct Suggestion {
  std::string word;
  std::string text;
};

struct Place {
  std::string pattern;  // Before "*", such as "ec2 up ".
  std::vector<Suggestion> flags;
  std::vector<Suggestion> commands;
};

void add_places(const CommandHelp& command, std::vector<Place>& places) {
  Place place{command.path.empty() ? "" : join(command.path, " ") + " "};
  for (const CommandHelp& inner : command.commands) {
    add_places(inner, places);
    place.commands.push_back({inner.path.back(), inner.purpose});
  }
  for (const auto* flags : {&command.flags, &command.host_flags}) {
    for (const FlagHelp& flag : *flags) {
      if (!flag.is_argument()) place.flags.push_back({flag.names.back(), flag.text});
    }
  }
  places.push_back(std::move(place));
}

std::string spelled(const std::vector<Suggestion>& suggestions,
                    std::string (*spell)(const Suggestion&)) {
  Strings spellings;
  for (const Suggestion& suggestion : suggestions) spellings.push_back(spell(suggestion));
  return join(spellings, " ");
}

std::string posix_cases(const std::vector<Place>& places, std::string (*spell)(const Suggestion&)) {
  std::string cases = "    *' -- '*) ;;\n";
  for (const Place& place : places) {
    cases += format_text("    '{}'*) flags=({}) commands=({}) ;;\n", place.pattern,
                         spelled(place.flags, spell), spelled(place.commands, spell));
  }
  return cases;
}

std::string for_bash(const std::vector<Place>& places) {
  return R"sh(_clusterctl() {
  local word=${COMP_WORDS[COMP_CWORD]} flags=() commands=()
  case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
)sh" + posix_cases(places, [](const Suggestion& suggestion) { return suggestion.word; }) +
         R"sh(  esac
  [[ $word == -* ]] && commands=("${flags[@]}")
  COMPREPLY=($(compgen -W "${commands[*]}" -- "$word"))
}
complete -o default -F _clusterctl clusterctl
)sh";
}

std::string for_zsh(const std::vector<Place>& places) {
  const auto spell = [](const Suggestion& suggestion) {
    return shell_quote(suggestion.word + ":" + suggestion.text);
  };
  return R"sh(#compdef clusterctl
_clusterctl() {
  local -a flags commands
  case "${words[2,CURRENT-1]} " in
)sh" + posix_cases(places, spell) +
         R"sh(  esac
  [[ $PREFIX == -* ]] && commands=($flags)
  if (($#commands)); then _describe clusterctl commands; else _files; fi
}
if [[ $funcstack[1] == _clusterctl ]]; then _clusterctl "$@"; else compdef _clusterctl clusterctl; fi
)sh";
}

std::string for_fish(const std::vector<Place>& places) {
  const auto spell = [](const Suggestion& suggestion) {
    return shell_quote(suggestion.word + "\t" + suggestion.text);
  };
  std::string cases = "    case '* -- *'\n";
  for (const Place& place : places) {
    cases +=
        format_text("    case '{}*'\n      set flags {}\n      set commands {}\n", place.pattern,
                    spelled(place.flags, spell), spelled(place.commands, spell));
  }
  return R"fish(function __clusterctl_offers
  set -l typed (commandline -opc)
  set -l flags
  set -l commands
  switch "$typed[2..] "
)fish" + cases +
         R"fish(  end
  string match -q -- '-*' (commandline -ct); and set commands $flags
  set -q commands[1]; and printf '%s\n' $commands
end
complete -c clusterctl -f -n '__clusterctl_offers >/dev/null' -a '(__clusterctl_offers)'
)fish";
}

}  // namespace

std::string completion_script(const CommandHelp& program, const std::string& shell) {
  std::vector<Place> places;
  add_places(program, places);
  if (shell == "bash") return for_bash(places);
  if (shell == "zsh") return for_zsh(places);
  if (shell == "fish") return for_fish(places);
  throw InputError(format_text("there are no completions for '{}'", shell),
                   "give bash, zsh or fish");
}

}  // namespace clusterctl
