#include "agent/job/python/elf_symbols.hpp"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "common/os/fd.hpp"

namespace clusterctl {
namespace {

std::string read_part(const Fd& file, uint64_t offset, uint64_t bytes) {
  constexpr uint64_t max_bytes = uint64_t{16} << 20U;
  return read_range(file, static_cast<int64_t>(offset),
                    static_cast<int64_t>(std::min(bytes, max_bytes)));
}

template <class Entry>
std::vector<Entry> read_table(const Fd& file, uint64_t offset, uint64_t count) {
  const std::string bytes = read_part(file, offset, count * sizeof(Entry));
  std::vector<Entry> table(bytes.size() / sizeof(Entry));
  if (!table.empty()) std::memcpy(table.data(), bytes.data(), table.size() * sizeof(Entry));
  return table;
}

}  // namespace

std::map<std::string, uint64_t> find_exported_symbols(const std::string& path,
                                                      const Strings& names) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto headers = read_table<Elf64_Ehdr>(file, 0, 1);
  if (headers.empty() || headers[0].e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto segments = read_table<Elf64_Phdr>(file, headers[0].e_phoff, headers[0].e_phnum);
  const auto sections = read_table<Elf64_Shdr>(file, headers[0].e_shoff, headers[0].e_shnum);
  const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (first == segments.end() || table == sections.end() || table->sh_link >= sections.size())
    return {};

  const Elf64_Shdr& text_section = sections[table->sh_link];
  const std::string texts = read_part(file, text_section.sh_offset, text_section.sh_size);
  std::map<std::string, uint64_t> found;
  for (const auto& symbol :
       read_table<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= texts.size()) continue;
    const char* name = texts.c_str() + symbol.st_name;
    if (contains(names, name)) found[name] = symbol.st_value - (first->p_vaddr - first->p_offset);
  }
  return found;
}

}  // namespace clusterctl
